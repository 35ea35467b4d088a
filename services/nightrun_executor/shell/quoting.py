"""Rewrites each `$$NAME` in shell text as a reference to a variable, quoted to suit the place where it stands.

No value enters the text. Were a place misjudged, the value would be quoted wrongly, but it could not run.
But bash and ksh evaluate what stands for a number. Only whole numbers may stand there, and `arithmetic` guards the
other ways in.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from nightrun.model.values import GLOBAL_REFERENCE
from nightrun_executor.tries import CannotStartError

Hold = Callable[[str], str]
"""Puts a value in a shell variable, and returns the expansion of that."""
Spell = Callable[[str], str]

_PATTERN_CHARACTERS = re.compile(r"([*?\[\]\\({}]+)")
"""Ksh also expands the braces in a variable's value."""
_INTEGER = re.compile(r"\s*[-+]?[0-9]+\s*")
_HOME = re.compile(r"~[\w.-]*(/|\Z)", re.ASCII)
_HERE = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""")
_PARAMETER = r"(\w+(\[[^]]*\])?|[@*])"
_TAKES_A_PATTERN = re.compile(_PARAMETER + "[#%/^,]")
_SLICE = re.compile(_PARAMETER + ":[^-=?+]")
_COMPARISON = re.compile(r"\s*-(eq|ne|lt|le|gt|ge)\s")
_TEST = re.compile(r"\[\[\s")
_WORD = re.compile(r"[^\s;&|<>()]+")
_BRACKET = re.compile(r"[()]")
_BACKTICKS = re.compile(r"`((?:\\.|[^`\\])*)`", re.DOTALL)
_BEFORE_A_COMMAND = frozenset(["if", "then", "else", "elif", "while", "until", "do", "!", "{", "time"])


class _HereDocument(NamedTuple):
    delimiter: str
    strips_tabs: bool
    is_literal: bool
    operator: int
    """Where in the output its `<<` stands."""


def rewrite_command(text: str, values: Mapping[str, str], hold: Hold) -> str:
    if not GLOBAL_REFERENCE.search(text):
        return text
    rewriter = _Rewriter(text, values, hold)
    rewriter.commands(nested=False)
    return "".join(rewriter.out)


def rewrite_path(text: str, values: Mapping[str, str], hold: Hold) -> str:
    """One word, in which only `~`, `$` and back-ticks are special."""
    home = found[0] if (found := _HOME.match(text)) else ""
    rewriter = _Rewriter(text.removeprefix(home), values, hold)
    while rewriter.more():
        if rewriter.skip('"'):
            rewriter.out.append('\\"')
        else:
            rewriter.piece(hold, quoted=True)
    return f'{home}"{"".join(rewriter.out)}"' if rewriter.out else home or '""'


class _Rewriter:
    def __init__(self, text: str, values: Mapping[str, str], hold: Hold) -> None:
        self.text, self.values, self.hold = text, values, hold
        self.at = 0
        self.out: list[str] = []
        self.used: list[str] = []
        """The values that stand in the text so far, but for those within a command's substitution."""

    def more(self) -> bool:
        return self.at < len(self.text)

    def skip(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        self.at += len(token) if found else 0
        return found

    def take(self, token: str) -> bool:
        if found := self.skip(token):
            self.out.append(token)
        return found

    def copy(self, count: int = 1) -> None:
        self.out.append(self.text[self.at : self.at + count])
        self.at += count

    def line(self) -> str:
        end = self.text.find("\n", self.at)
        return self.text[self.at : end if end >= 0 else None]

    def commands(self, nested: bool) -> None:
        # A pattern of a `case` ends in a bracket that closes nothing.
        opened: list[str] = []
        documents: list[_HereDocument] = []
        command_next = True
        while self.more():
            character = self.text[self.at]
            if character == "#":
                self.copy(len(self.line()))
            elif self.take("<<<"):
                pass
            elif self.at_arithmetic(""):
                self.arithmetic("(", ")")
            elif command_next and _TEST.match(self.text, self.at):
                self.test()
            elif here := _HERE.match(self.text, self.at):
                delimiter = _QUOTED.sub(lambda part: part[part.lastindex or 0], here[2])
                documents.append(_HereDocument(delimiter, bool(here[1]), delimiter != here[2], len(self.out)))
                self.copy(len(here[0]))
            elif word := _WORD.match(self.text, self.at):
                if command_next and word[0] == "case":
                    opened.append("case")
                elif command_next and word[0] == "esac" and opened[-1:] == ["case"]:
                    opened.pop()
                command_next = command_next and word[0] in _BEFORE_A_COMMAND
                self.word(self.as_words)
            else:
                self.copy()
                command_next = command_next or character in "\n;&|()"
                if character == "(":
                    opened.append("(")
                elif character == ")" and opened[-1:] == ["("]:
                    opened.pop()
                elif character == ")" and nested and not opened:
                    return
                while character == "\n" and documents:
                    self.here_document(documents.pop(0))

    def word(self, spell: Spell) -> None:
        while self.more() and _WORD.match(self.text[self.at]):
            self.quotable_piece(spell, quoted=False)

    def test(self) -> None:
        """`[[ ]]`, which evaluates both sides of a comparison of numbers, even in quotes."""
        spell: Spell = self.as_words
        follows_comparison = False
        while self.more():
            if self.take("&&") or self.take("||"):
                spell = self.as_words
            elif not (word := _WORD.match(self.text, self.at)):
                self.copy()
            elif word[0] == "]]":
                return
            else:
                is_comparison, first = bool(_COMPARISON.match(self.text, self.at)), len(self.used)
                self.word(spell)
                if follows_comparison or _COMPARISON.match(self.text, self.at):
                    _need_integers(self.used[first:])
                follows_comparison = is_comparison
                if word[0] == "=~":
                    spell = self.hold  # What is quoted would be no part of the regular expression.

    def quotable_piece(self, spell: Spell, quoted: bool) -> None:
        if not quoted and self.take("$'"):
            while self.more() and not self.take("'"):
                if not self.reference(lambda value: f"'{self.as_one_word(value)}$'"):
                    self.copy(2 if self.text[self.at] == "\\" else 1)
        elif not quoted and self.take("'"):
            while self.more() and not self.take("'"):
                if not self.reference(lambda value: f"'{self.as_one_word(value)}'"):
                    self.copy()
        elif self.take('"'):
            while self.more() and not self.take('"'):
                self.piece(self.hold, quoted=True)
        else:
            self.piece(spell, quoted)

    def piece(self, spell: Spell, quoted: bool) -> None:
        """One character, or one expansion with all that is in it."""
        if self.reference(spell):
            return
        if self.text[self.at] == "\\":
            self.copy(2)
        elif self.text[self.at] == "$" and GLOBAL_REFERENCE.match(self.text, self.at + 1):
            self.at += 1
            self.out.append("\\$")
        elif self.take("$$"):
            pass
        elif self.at_arithmetic("$"):
            self.copy()
            self.arithmetic("(", ")")
        elif self.text.startswith("$[", self.at) and "]" in self.line():
            self.copy()
            self.arithmetic("[", "]")
        elif self.take("$("):
            first = len(self.used)
            self.commands(nested=True)
            del self.used[first:]
        elif self.take("${"):
            self.parameter(spell, quoted)
        elif backticks := _BACKTICKS.match(self.text, self.at):
            self.at = backticks.end()
            self.backticks(backticks[1], quoted)
        else:
            self.copy()

    def reference(self, spell: Spell) -> bool:
        found = GLOBAL_REFERENCE.match(self.text, self.at)
        if found is None or (name := found[found.lastindex or 0]) not in self.values:
            return False
        self.out.append(spell(self.values[name]))
        self.used.append(self.values[name])
        self.at = found.end()
        return True

    def parameter(self, spell: Spell, quoted: bool) -> None:
        if _TAKES_A_PATTERN.match(self.text, self.at):
            spell, quoted = self.as_one_word, False
        elif _SLICE.match(self.text, self.at):
            spell = self.as_integer
        while self.more() and not self.take("}"):
            self.quotable_piece(spell, quoted)

    def at_arithmetic(self, lead: str) -> bool:
        """Two brackets that do not close together open two subshells."""
        if not self.text.startswith(lead + "((", self.at):
            return False
        depth = 0
        for bracket in _BRACKET.finditer(self.text, self.at + len(lead) + 1):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                return self.text.startswith(")", bracket.end())
        return True

    def arithmetic(self, opening: str, closing: str) -> None:
        self.copy()
        depth = 1
        while self.more() and depth:
            depth += {opening: 1, closing: -1}.get(self.text[self.at], 0)
            self.piece(self.as_integer, quoted=True)

    def backticks(self, body: str, quoted: bool) -> None:
        """The shell takes one level of backslashes off before it reads what is between them."""
        command = re.sub(r'\\([\\`$"])' if quoted else r"\\([\\`$])", r"\1", body)
        command = rewrite_command(command, self.values, self.hold)
        self.out.append("`" + re.sub(r'[\\`"]' if quoted else r"[\\`]", r"\\\g<0>", command) + "`")

    def here_document(self, document: _HereDocument) -> None:
        tabs = "\t*" if document.strips_tabs else ""
        last = re.compile(rf"^{tabs}{re.escape(document.delimiter)}$|\Z", re.MULTILINE).search(self.text, self.at)
        assert last is not None
        body = _Rewriter(self.text[self.at : last.start()], self.values, self.hold)
        self.at = last.end()
        if not GLOBAL_REFERENCE.search(body.text):
            self.out += [body.text, last[0]]
        elif document.is_literal:
            # Nothing expands in a literal document, so it becomes an ordinary one with all else escaped.
            while body.more():
                if not body.reference(self.hold):
                    body.out.append("\\" if body.text[body.at] in "\\$`" else "")
                    body.copy()
            delimiter = "NIGHTRUN_END"
            while delimiter in body.text:
                delimiter += "_"
            self.out[document.operator] = f"<<{'-' if document.strips_tabs else ''}{delimiter}"
            self.out += [*body.out, delimiter if last[0] else ""]
        else:
            while body.more():
                body.piece(self.hold, quoted=body.text[body.at] != "`")
            self.out += [*body.out, last[0]]
        self.take("\n")

    def as_one_word(self, value: str) -> str:
        return f'"{self.hold(value)}"'

    def as_words(self, value: str) -> str:
        """Only what could match file names is quoted, so the shell splits the rest wherever it splits a variable."""
        runs = enumerate(_PATTERN_CHARACTERS.split(value))
        spelled = (self.as_one_word(run) if index % 2 else self.hold(run) for index, run in runs if run)
        return "".join(spelled) or self.hold("")

    def as_integer(self, value: str) -> str:
        _need_integers([value])
        return self.hold(value)


def _need_integers(values: list[str]) -> None:
    """Arithmetic evaluates what a variable holds: it takes a word for 0, and in some shells it can run commands."""
    for value in values:
        if not _INTEGER.fullmatch(value):
            raise CannotStartError(f"a global in arithmetic must be a whole number, and {value[:80]!r} is not")
