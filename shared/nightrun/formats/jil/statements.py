"""Groups pairs under their subcommands."""

from collections.abc import Iterable, Iterator

from nightrun.errors import did_you_mean
from nightrun.formats.common.findings import Findings
from nightrun.formats.common.limits import MAX_JIL_ATTRIBUTES
from nightrun.formats.common.source import Fault
from nightrun.formats.jil.attributes.table import JOB_KEYS
from nightrun.formats.jil.keywords import SUBCOMMANDS, is_slip
from nightrun.formats.jil.pairs import Pair, Statement

_NOT_IN_JIL = {
    "insert_global": "; a global is set with `nightrun set NAME=VALUE`",
    "insert_calendar": "; JIL has no calendars",
}


def statements(pairs: Iterable[Pair], findings: Findings) -> Iterator[Statement]:
    """What follows a faulty subcommand is passed over, so that one slip makes one error."""
    current: Statement | None = None
    passing_over = False
    for pair in pairs:
        if pair.key not in JOB_KEYS and (pair.key in SUBCOMMANDS or is_meant_as_subcommand(pair.key)):
            if current:
                yield current
            current = Statement(pair) if pair.key in SUBCOMMANDS else None
            passing_over = True
            if not current:
                hint = _NOT_IN_JIL.get(pair.key) or did_you_mean(pair.key, SUBCOMMANDS)
                findings.error(pair.place, "unknown-key", f"{pair.key}: unknown subcommand{hint}")
        elif current:
            current.pairs.append(pair)
            if len(current.pairs) > MAX_JIL_ATTRIBUTES:
                raise Fault(pair.place.line, "too-large", f"a statement has at most {MAX_JIL_ATTRIBUTES:,} attributes")
        elif not passing_over:
            passing_over = True
            found = repr(f"{pair.key}:" if pair.key else pair.value[:40])
            findings.error(pair.place, "syntax", f"expected a JIL subcommand such as insert_job: before {found}")
    if current:
        yield current


def is_meant_as_subcommand(key: str) -> bool:
    if key in JOB_KEYS:
        return False
    return key in _NOT_IN_JIL or key.startswith("insert_") or (key.endswith(("job", "_jb", "_jbo")) and is_slip(key))
