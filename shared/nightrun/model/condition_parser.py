"""Reads a condition's text. `&` and `|` rank equally and group from the left, as in AutoSys."""

import re
from datetime import timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from nightrun.errors import did_you_mean
from nightrun.model.conditions import Condition, GlobalTest, JobTest, Join, Test, as_text, tests
from nightrun.model.values import MAX_TEXT

MAX_DEPTH = 50

_KEYWORDS = {
    spelling: word[0]
    for word in ("success", "failure", "terminated", "done", "notrunning", "exitcode", "value")
    for spelling in (word, word[0])
}
_STATUS = rf"(?:{'|'.join(word for word, kind in _KEYWORDS.items() if kind not in 'ev')})\([\w.#-]+\)"
_FLAT = re.compile(rf"{_STATUS}(?: (?P<joiner>&|\||AND|and|OR|or) {_STATUS}(?: (?P=joiner) {_STATUS})*)?")
"""Most conditions: statuses of jobs, with one kind of joiner and no brackets."""
_FLAT_TEST = re.compile(r"([a-z])[a-z]*\(([^)]+)\)")
_OPEN = re.compile(r"\s*\(")
_CLOSE = re.compile(r"\s*\)")
_END = re.compile(r"\s*\Z")
_JOINER = re.compile(r"\s*(&&?|\|\|?|and|or)", re.IGNORECASE)
_TEST = re.compile(r"\s*([A-Za-z]+)\s*\(([^()]*)\)")
_COMPARED = re.compile(r"""\s*(!=|<=|>=|==?|<|>)\s*(?:"([^"]*)"|'([^'"]*)'|([^\s()&|"=<>]+))""")
_COMMA = re.compile(r"(?<!\\),")
_GLOBAL = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.#-]*")
_LOOK_BACK = re.compile(r"([0-9]{1,4})(?:(?:\.|\\?:)([0-5]?[0-9]))?")


class Parsed(NamedTuple):
    condition: Condition
    mixed: bool
    """Whether `&` and `|` meet without brackets, which most people read differently from AutoSys."""
    text: str
    """Its canonical spelling."""
    tests: tuple[Test, ...]


# A smaller cache would be no use to a large estate: reading, checking and indexing each pass over all of it.
@lru_cache(maxsize=2**18)
def parse_condition(text: str) -> Parsed:
    """Raises ValueError, saying what was expected and where."""
    _check_length(text)
    if not (flat := _FLAT.fullmatch(text)):
        return _parsed(text)
    found, joiner = _FLAT_TEST.findall(text), _joiner(flat["joiner"] or "&")
    if (canonical := f" {joiner} ".join([f"{kind}({job})" for kind, job in found])) != text:
        return parse_condition(canonical)
    parts = tuple([_status_test(each) for each in found])
    return Parsed(Join(joiner, parts) if len(parts) > 1 else parts[0], False, text, parts)


@lru_cache(maxsize=2**16)
def _status_test(kind_and_job: tuple[str, str]) -> JobTest:
    return JobTest(*kind_and_job)


def _joiner(written: str) -> Literal["&", "|"]:
    return "&" if written[0] in "&aA" else "|"


def _parsed(text: str) -> Parsed:
    parser = _Parser(text)
    condition, _ = parser.expression(0)
    if not parser.take(_END):
        raise parser.expected("&, | or the end")
    # It is stored in its canonical spelling, which may be the longer one, and must be readable again.
    _check_length(canonical := as_text(condition))
    return Parsed(condition, parser.mixed, canonical, tuple(tests(condition)))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.mixed = text, 0, False

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def expected(self, what: str) -> ValueError:
        rest = self.text[self.at :].strip()
        return ValueError(f"expected {what} at {repr(rest[:30]) if rest else 'the end'}")

    def expression(self, brackets: int) -> tuple[Condition, int]:
        """The tree and its height."""
        first, height = self.term(brackets)
        parts = [first]
        joiner: Literal["&", "|"] = "&"
        while found := self.take(_JOINER):
            following = _joiner(found[1])
            if len(parts) > 1 and following != joiner:
                parts, height, self.mixed = [Join(joiner, tuple(parts))], height + 1, True
            part, part_height = self.term(brackets)
            parts.append(part)
            joiner, height = following, max(height, part_height)
            _check_depth(height + 1)
        return (Join(joiner, tuple(parts)), height + 1) if len(parts) > 1 else (first, height)

    def term(self, brackets: int) -> tuple[Condition, int]:
        if not self.take(_OPEN):
            return self.test(), 0
        _check_depth(brackets + 1)
        inner = self.expression(brackets + 1)
        if not self.take(_CLOSE):
            raise self.expected("&, | or )")
        return inner

    def test(self) -> Condition:
        if not (found := self.take(_TEST)):
            raise self.expected("a test such as s(JOB)")
        if (kind := _KEYWORDS.get(found[1].lower())) is None:
            raise ValueError(f"{found[1]} is not a test{did_you_mean(found[1], _KEYWORDS)}")
        subject, *look_back = (part.strip() for part in _COMMA.split(found[2], maxsplit=1))
        subject = subject.replace("\\,", ",").replace("\\:", ":")
        name, caret, instance = map(str.strip, subject.strip('"').partition("^"))
        if not name or "\\" in name or '"' in name:
            raise ValueError(f"{found[0].strip()} needs a name in its brackets")
        if caret and not instance.isalnum():
            raise ValueError(f"{found[0].strip()} needs an instance's name after its ^")
        if kind == "v":
            if look_back or instance:
                raise ValueError(f"{found[0].strip()}: a global has no look-back and no instance")
            if not _GLOBAL.fullmatch(name):
                raise ValueError(f"{found[0].strip()}: a global's name has letters, digits and . _ - #")
            return GlobalTest(name, *self.comparison(found[0]))
        comparison, code = self.comparison(found[0]) if kind == "e" else ("=", "0")
        if kind == "e" and not re.fullmatch(r"-?[0-9]{1,10}", code):
            raise ValueError(f"{found[0].strip()} must be compared with a whole number, not {code!r}")
        period = _look_back(look_back[0]) if look_back else None
        return JobTest(kind, name, period, comparison, int(code), instance or None)

    def comparison(self, test: str) -> tuple[str, str]:
        if not (found := self.take(_COMPARED)):
            raise self.expected(f"a comparison such as = 1 after {test.strip()}")
        return found[1].replace("==", "="), found[2] or found[3] or found[4] or ""


def _check_length(text: str) -> None:
    if len(text.encode(errors="replace")) > MAX_TEXT:
        raise ValueError(f"it is longer than {MAX_TEXT:,} bytes")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")


def _look_back(text: str) -> timedelta | None:
    if not (found := _LOOK_BACK.fullmatch(text)):
        raise ValueError(f"{text!r} is not a look-back: write hours or hours.minutes, such as 12 or 00.30")
    return None if int(found[1]) == 9999 else timedelta(hours=int(found[1]), minutes=int(found[2] or 0))
