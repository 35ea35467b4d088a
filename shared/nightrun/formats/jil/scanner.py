"""Splits JIL into `key: value` pairs.

JIL has no delimiter between pairs, and hand-written files leave colons in values unescaped. So each `word:` is
judged: it must neither cut a command short nor let a mistyped key pass as part of one.
"""

import re
from collections.abc import Iterator
from sys import intern

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.limits import MAX_JIL_PIECES
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.jil.attributes.owners import CommentedOwners
from nightrun.formats.jil.attributes.table import STD_FILES
from nightrun.formats.jil.keywords import KEYWORDS, ONE_WORD, SUBCOMMANDS, has_stem, is_slip
from nightrun.formats.jil.pairs import Pair

# Nearly every line is a key and a value with nothing in it to judge, or opens a job as `autorep -q` does.
PLAIN_VALUE = re.compile(r"""[^\s:"'`*<\\][^\n:"'`*<\\]*|"[^"\\\n]*\"""")
_PLAIN = rf"""(?P<plain>^(?:[ \t]*(?:
          [a-z_]{{2,}}:[ ]+(?:{PLAIN_VALUE.pattern})
        | insert_job:[ ][\w.\#-]+[ ]+job_type:[ ]+\w+[ ]*
    )\n+){{1,100}})"""
_PLAIN_PAIR = re.compile(r"[ \t]*([a-z_]+):[ ]+((?<=insert_job: )[\w.#-]+(?=[ ]+job_type:)|.*)(\n*)")
# What follows a repeat never matches what it repeats, so a match that fails takes linear time.
_TOKEN = re.compile(
    _PLAIN
    + r"""
      | (?P<newline>\n+)
      | (?<!\S)(?P<word>[A-Za-z_][\w-]*)[^\S\n]*:
      | (?P<hash>^[^\S\n]*\#[^\n]*)
      | (?<!\S)(?P<comment>/\*)
      | (?P<literal>\\" | `[^`\n]*` | "[^"\\\n]*(?:\\.[^"\\\n]*){0,100000}" | "[^"\n]*")
      | (?<!\w)(?P<single>'[^'\n]*')
      | (?P<quote>")
      | (?P<blob><auto_blobt>)""",
    re.VERBOSE | re.MULTILINE,
)
BLOB = "<auto_blobt>"
"""Begins text in which nothing is escaped."""
_COMMENT_END = re.compile(r"\*/(?!\S)")
_COMMENT_MARK = re.compile(r"(?<!\S)/\*|\*/")
_LINE_KEY = re.compile(r"\n[^\S\n]*(\w+)[^\S\n]*:")
_LAST_QUOTE = re.compile(r"[^\S\n]*(?:\n|\Z)")
_FIRST_WORD = re.compile(r"\s*([A-Za-z_]+)(?:\s|\Z|=)")
_SPACED_KEY = re.compile(r"[^\S\n]*(\w+(?: \w+){1,3}):")
_ONE_LINE = ("command", "description", "profile", *STD_FILES, "group", "application")
"""Keys that would take any text, so that a stray line after them would go unnoticed."""
_ESCAPE = "if it is part of the value, write its colon as \\: or put the value in double quotes"
_new = tuple.__new__
"""A named tuple's own constructor takes three times as long."""


def scan(source: Source, text: str, findings: Findings, line: int = 1) -> Iterator[Pair]:
    """Text before the first key comes as a pair whose key is empty."""
    scanner = _Scanner(source, text, findings, line)
    return scanner.owners.watch(scanner.pairs(), findings)


class _Scanner:
    def __init__(self, source: Source, text: str, findings: Findings, line: int) -> None:
        self.source, self.text, self.findings = source, text, findings
        self.at, self.line = 0, line
        self.owners = CommentedOwners()
        self.fresh = True
        """Whether the line has held only blanks and comments so far."""
        self.open = Pair("", "", Place(source, line))
        self.parts: list[str] = []
        """Of the open pair's value; leading blanks are left out."""

    def pairs(self) -> Iterator[Pair]:
        while token := _TOKEN.search(self.text, self.at):
            if self.at < token.start():
                self._add(self.text[self.at : token.start()])
            self.at = token.end()
            match token.lastgroup:
                case "plain":
                    yield from self._close()
                    yield from self._plain(token[0])
                case "newline":
                    self.line, self.fresh = self.line + len(token[0]), True
                case "word" if self._is_key(token):
                    yield from self._close()
                    follows = None if self.fresh else self.open.key
                    self.open, self.fresh = Pair(token["word"].lower(), "", self._here(), follows), False
                case "hash":
                    self.owners.note_comment(token[0], self._here())
                case "comment":
                    self._skip_comment()
                case "quote":
                    self._add_long_quote(token.start())
                case "blob":
                    self._add_blob(token.start())
                case "single" if self.open.key != "command":
                    # Outside a command an apostrophe quotes nothing.
                    self.at = token.start() + 1
                    self._add("'")
                case "word" | "literal" | "single":
                    self._add(token[0])
        self._add(self.text[self.at :])
        yield from self._close()

    def _plain(self, lines: str) -> list[Pair]:
        """The last pair stays open, as the line after it may continue its value."""
        pairs, source, line, follows = [], self.source, self.line, None
        for key, value, breaks in _PLAIN_PAIR.findall(lines):
            pairs.append(_new(Pair, (intern(key), value.rstrip(), _new(Place, (source, line)), follows)))
            line += len(breaks)
            follows = None if breaks else key
        self.open, self.parts, self.line = pairs.pop(), [value], line
        return pairs

    def _here(self) -> Place:
        return _new(Place, (self.source, self.line))

    def _add(self, text: str) -> None:
        if not text or text.isspace():
            if text and self.parts and not self.fresh:
                self.parts.append(text)
            return
        if self.fresh:
            text, self.fresh = text.lstrip(), False
            self._run_on(text)
        self.parts.append(text)
        if len(self.parts) > MAX_JIL_PIECES:
            raise Fault(self.open.place.line, "too-large", "the text that begins here is too long for a value")

    def _run_on(self, text: str) -> None:
        """A line begins with something other than a key."""
        key, first = self.open.key, _FIRST_WORD.match(text)
        spaced = _SPACED_KEY.match(self.text, self.at)
        if not key and not self.parts:
            self.open = self.open._replace(place=self._here())
        if first and key != "envvars" and (first[1].lower() in KEYWORDS or ("_" in first[1] and is_slip(first[1]))):
            self.findings.error(self._here(), "syntax", f"{first[1]} needs a colon after it")
        elif spaced and (meant := "_".join(spaced[1].lower().split())) in KEYWORDS:
            self.findings.error(self._here(), "unknown-key", f"{spaced[1]}: unknown attribute; did you mean {meant}?")
        elif key in _ONE_LINE and self.parts and not self._drop_continuation_mark():
            message = f"this line has no key, so it is joined to the {key} above with a blank"
            self.findings.warning(self._here(), "run-on", message)
        if self.parts:
            self.parts.append(" ")

    def _drop_continuation_mark(self) -> bool:
        marked = self.parts[-1].rstrip().endswith("\\")
        if marked:
            self.parts[-1] = self.parts[-1].rstrip()[:-1].rstrip()
        return marked

    def _close(self) -> tuple[Pair, ...]:
        value, self.parts = "".join(self.parts).strip(), []
        if not value.startswith(BLOB):
            value = value.replace("\\:", ":")
        key, _, place, follows = self.open
        return (_new(Pair, (key, value, place, follows)),) if key or value else ()

    def _is_key(self, token: re.Match[str]) -> bool:
        word, after = token["word"].lower(), self.text[token.end() : token.end() + 2]
        if word not in KEYWORDS and (len(word) == 1 or after == "//"):
            return False  # A drive letter or a URL.
        if self.fresh:
            return True
        before = self.text[max(token.start() - 2, 0) : token.start()]
        set_apart = bool(self.parts) and (before.isspace() or before.endswith("\t"))
        if word in KEYWORDS:
            if self.open.key in ("command", "description") and not self.open.follows and not set_apart:
                message = f"{token[0]} ends the {self.open.key} and is read as an attribute; {_ESCAPE}"
                self.findings.warning(self._here(), "ambiguous-colon", message)
            return True
        if self.parts and self.open.key in ONE_WORD:
            return True
        if not after[:1].strip():
            return set_apart or is_slip(word) or has_stem(word)
        # With no blank after it, `machine1:/tmp` is a host.
        return is_slip(word) and ("_" in word or (word.isalpha() and after[0] not in "/\\~:"))

    def _skip_comment(self) -> None:
        if not (end := _COMMENT_END.search(self.text, self.at)):
            message = "this /* opens a comment that no */ with a blank after it closes; quote it if it is a path"
            raise Fault(self.line, "syntax", message)
        inside = self.text[self.at : end.start()]
        self.owners.note_comment(inside, self._here())
        if "\n" in inside:
            if not self.fresh and self.open.key == "command" and (_keys_in(inside) or _COMMENT_MARK.search(inside)):
                message = "this /* opens a comment that hides the lines after it; if it is a path, quote the command"
                self.findings.error(self._here(), "syntax", message)
            elif _COMMENT_MARK.search(inside) and _keys_in(inside):
                last = self.line + inside.count("\n")
                message = f"this comment runs to line {last}, over attributes and another comment's mark"
                self.findings.warning(self._here(), "long-comment", message)
            self.line, self.fresh = self.line + inside.count("\n"), True
        self.at = end.end()

    def _add_long_quote(self, start: int) -> None:
        """A quote may span lines, but one that was left open must not pair with a later attribute's."""
        end = self.text.find('"', self.at) + 1
        keys = _keys_in(self.text[start:end])
        if not end or (keys and (keys & SUBCOMMANDS or not _LAST_QUOTE.match(self.text, end))):
            self.findings.error(self._here(), "syntax", "a double quote is not closed")
            return
        self._add_through(start, end)

    def _add_blob(self, start: int) -> None:
        if (end := self.text.find("</auto_blobt>", self.at)) < 0:
            raise Fault(self.line, "syntax", "<auto_blobt> is not closed")
        self._add_through(start, end + len("</auto_blobt>"))

    def _add_through(self, start: int, end: int) -> None:
        self._add(self.text[start:end])
        self.at, self.line = end, self.line + self.text.count("\n", start, end)


def _keys_in(text: str) -> frozenset[str]:
    """The keywords that begin lines after the first."""
    return KEYWORDS & {word.lower() for word in _LINE_KEY.findall(text)}
