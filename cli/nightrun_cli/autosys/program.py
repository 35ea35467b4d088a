"""Flags, errors and exit statuses, alike for every program."""

import getopt
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nightrun.errors import NightrunError, Unreachable
from nightrun_cli.display.text import printable

Flags = dict[str, str]
"""By letter. A switch has the empty text."""


class Usage(NightrunError):
    """The command line is wrong, or asks for what is not supported."""


@dataclass(frozen=True)
class Program:
    name: str
    usage: str
    letters: str
    """As `getopt` takes them."""
    act: Callable[[Flags], int | None]
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Flags that stand for others, such as `-j` for `-J`. One with two dashes takes a value."""
    implied: Mapping[str, str] = field(default_factory=dict)
    """By letter, the value of a flag that is given without one."""

    def __call__(self) -> int:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return self.run(sys.argv[1:])

    def run(self, words: Sequence[str]) -> int:
        try:
            if list(words) in (["-?"], ["--help"]) or (list(words) == ["-h"] and "h" not in self.letters):
                print(f"Usage: {self.usage}")
            elif list(words) in (["-x"], ["--version"]):
                from importlib.metadata import version

                print(f"{self.name}, Nightrun {version('nightrun')}")
            else:
                return self.act(self.flags(words)) or 0
        except NightrunError as error:
            self.warn(str(error))
            return 2 if isinstance(error, Usage) else 3 if isinstance(error, Unreachable) else 1
        except OSError as error:
            self.warn(f"cannot use {error.filename or 'the output'}: {error.strerror or error}")
            return 1
        return 0

    def flags(self, words: Sequence[str]) -> Flags:
        words_too = [f"{alias[2:]}=" for alias in self.aliases if alias.startswith("--")]
        try:
            pairs, rest = getopt.gnu_getopt(list(self._completed(words)), self._all_letters(), words_too)
        except getopt.GetoptError as error:
            if f"{error.opt}:" in self._all_letters() and len(error.opt) == 1:
                raise Usage(f"-{error.opt} needs a value") from None
            dashes = "-" if len(error.opt) == 1 else "--"
            raise Usage(f"the flag {dashes}{error.opt} is not supported; see {self.name} --help") from None
        if rest:
            raise Usage(f"{rest[0]} belongs to no flag; see {self.name} --help")
        flags = {self.aliases.get(flag, flag)[1:]: value for flag, value in pairs}
        own = os.environ.get("AUTOSERV")
        if "S:" in self.letters and flags.pop("S", own) != own:
            raise Usage("-S is not supported for an instance other than $AUTOSERV: set NIGHTRUN_URL instead")
        return flags

    def _all_letters(self) -> str:
        return self.letters + "".join(
            alias[1] + ":" * (f"{flag[1]}:" in self.letters) for alias, flag in self.aliases.items() if alias[1] != "-"
        )

    def _completed(self, words: Sequence[str]) -> Iterator[str]:
        for word, following in zip(words, [*words[1:], "-"], strict=False):
            is_bare = word.startswith("-") and following.startswith("-")
            yield word + self.implied.get(word[1:], "") * is_bare

    def warn(self, message: str) -> None:
        for line in message.splitlines():
            print(f"{self.name}: {printable(line)}", file=sys.stderr)


def one_of(flags: Flags, letters: str, default: str = "") -> str:
    given = [letter for letter in letters if letter in flags] or list(default)
    if len(given) != 1:
        raise Usage(f"give one of {', '.join('-' + letter for letter in letters)}")
    return given[0]


def refuse(flags: Flags, letters: str, context: str) -> None:
    for letter in letters:
        if letter in flags:
            raise Usage(f"-{letter} is not supported with {context}")


def number(flags: Flags, letter: str) -> int | None:
    try:
        return int(flags[letter]) if letter in flags else None
    except ValueError:
        raise Usage(f"-{letter} takes a whole number, not {flags[letter]}") from None


def moment(flags: Flags, letter: str) -> datetime:
    """In the caller's zone."""
    for form in ("%m/%d/%y %H:%M", "%m/%d/%Y %H:%M", "%m/%d/%Y %H:%M:%S"):
        try:
            return datetime.strptime(flags[letter].strip(), form).astimezone()
        except (ValueError, OverflowError):
            continue
    raise Usage(f'-{letter} takes "MM/DD/YYYY hh:mm", not {flags[letter]}')
