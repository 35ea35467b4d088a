"""A replay's report as one HTML file, which needs no other file and runs no script."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from typing import get_args
from zoneinfo import ZoneInfo

from nightrun.model.values import format_duration
from nightrun.version import VERSION
from nightrun.wording import counted
from nightrun_simulator.replay.report import DifferenceKind, Remark, Report

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; break-after: avoid } p, li { max-width: 48rem } .verdict { font-size: 1.2rem; font-weight: 600 }
table { border-collapse: collapse } tr { break-inside: avoid } time { white-space: nowrap }
th, td { border-bottom: 1px solid #ccd2da; padding: .3rem 1.2rem .3rem 0; text-align: left; vertical-align: top }
td { overflow-wrap: anywhere; min-width: 4rem } td:first-child { min-width: 9rem }
@media print { body { font-size: 9pt; margin: 0 } }
"""
_MEANINGS = {
    "missing": "Nightrun would not have made this recorded start",
    "extra": "Nightrun would have made a start that the history does not have",
    "early": "Nightrun would have started the job earlier",
    "late": "Nightrun would have started the job later",
}
_METHOD = (
    "The definitions were played on a virtual clock, by the same rules that schedule jobs in Nightrun. No job was run.",
    "Each job took as long as was recorded, and ended with the recorded result. Operators' events were played where "
    "the history has them, which is only in reports made with autorep -d.",
    "Each start was judged against the recorded state. After a difference the replay followed the history, so one "
    "difference causes no others.",
    "Two starts are the same if they are within the tolerance. Each retry that the history shows is a start.",
    "A start that depends on something that the history does not show was not judged. It is under Cannot tell.",
    "The replay does not test the jobs' commands, their machines, or changes of definitions during the period.",
)


def page_of(report: Report, made: datetime) -> str:
    zone, kinds = ZoneInfo(report.zone), Counter(difference.kind for difference in report.differences)

    def cell(value: object) -> str:
        if isinstance(value, datetime):
            return f"<time>{value.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}</time>"
        return "" if value is None else f"{value:,}" if isinstance(value, int) else escape(str(value))

    def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
        body = "".join(f"<tr>{''.join(f'<td>{cell(value)}</td>' for value in row)}</tr>\n" for row in rows)
        head = "".join(f"<th>{heading}</th>" for heading in headings)
        return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>" if body else "<p>None.</p>"

    def remarks(found: Sequence[Remark], noun: str) -> str:
        rows = ((each.job, each.count, each.first, each.last, each.why) for each in found)
        return table(("Job", noun, "First", "Last", "Why"), rows)

    totals = [
        ("Compared", report.compared, "Starts of either scheduler that could be judged"),
        ("Same", report.same, f"Within the tolerance of {format_duration(report.tolerance)}"),
        *((kind.capitalize(), kinds[kind], _MEANINGS[kind]) for kind in get_args(DifferenceKind)),
        ("Cannot tell", report.undecided, "Not compared, as the history shows too little"),
    ]
    differences = ((each.job, each.kind, each.theirs, each.ours, each.why, each.source) for each in report.differences)
    inputs = [
        (each.file, role, each.bytes, each.sha256)
        for role, files in (("Definitions", report.definitions), ("History", report.history))
        for each in files
    ]
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Nightrun replay</title><style>{_STYLE}</style></head><body>
<h1>Would Nightrun have started the same jobs?</h1>
<p class="verdict">{verdict(report)}</p>
<p>The history runs from {cell(report.start)} to {cell(report.end)}, and was read in the zone {cell(report.zone)}.
Nightrun {VERSION} made this report at {cell(made)}.</p>
<h2>Totals</h2>{table(("Starts", "Number", "Meaning"), totals)}
<h2>Differences</h2>{table(("Job", "Kind", "Recorded", "Nightrun", "Why", "Recorded in"), differences)}
<h2>Cannot tell</h2>{remarks(report.cannot_tell, "Starts")}
<h2>Other results</h2><p>Runs that Nightrun would have ended otherwise. The recorded result was played.</p>
{remarks(report.other_results, "Runs")}
<h2>Method</h2><ul>{"".join(f"<li>{escape(point)}</li>" for point in _METHOD)}</ul>
<h2>Inputs</h2>{table(("File", "Holds", "Bytes", "SHA-256"), inputs)}
</body></html>
"""


def verdict(report: Report) -> str:
    found = counted(len(report.differences), "difference") if report.differences else "no difference"
    text = f"{counted(report.compared, 'start')} compared: {report.same:,} the same, {found}."
    if report.undecided:
        text += f" Cannot tell for {report.undecided:,} more."
    if others := sum(remark.count for remark in report.other_results):
        text += f" Nightrun would have ended {counted(others, 'run')} otherwise."
    return text
