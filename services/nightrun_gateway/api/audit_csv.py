"""The audit trail as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable
from zoneinfo import ZoneInfo

from nightrun.reports.access import AuditEntry

HEADER = "position,id,at,actor,command,job,fields,comment,accepted,message\r\n"


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking the cell for a formula."""
    first = next((each for each in cell if each.isprintable() and not each.isspace()), " ")
    is_risky = unicodedata.normalize("NFKC", first)[0] in "=+-@" or cell.startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_risky else cell


def lines_of(entries: Iterable[AuditEntry], zone: ZoneInfo) -> str:
    lines = io.StringIO()
    writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
    for entry in entries:
        at = entry.at.astimezone(zone).isoformat(timespec="milliseconds")
        fields = json.dumps(entry.fields, ensure_ascii=False) if entry.fields else None
        accepted = None if entry.accepted is None else str(entry.accepted).lower()
        cells = (entry.id, at, entry.actor, entry.command, entry.job, fields, entry.comment, accepted, entry.message)
        writer.writerow([entry.position, *(as_text(cell or "") for cell in cells)])
    return lines.getvalue()
