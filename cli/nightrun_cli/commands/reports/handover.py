"""Sums up a shift."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.pausing import signed
from nightrun_cli.display.output import cell, json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import Failure, OpenBox, ShiftReport


# An underscore inside a word is plain. The last three would become links.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@", re.IGNORECASE)


class _Section(NamedTuple):
    key: str
    title: str
    headers: list[str]
    rows: list[list[object]]


def parse_since(text: str, now: datetime) -> datetime:
    """In the user's own zone, as tables are."""
    from nightrun.model.past_times import parse_past_time

    return parse_past_time(text, now, None)


def _since(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else parse_since(text, datetime.now(UTC)).isoformat()
    except ValueError:
        raise click.BadParameter("write 18:00, 2030-12-31 18:00, or a duration such as 12h") from None


@click.command()
@click.option("--since", metavar="TIME", callback=_since, help="A time, or a duration before now.  [default: 12h]")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown instead of tables.")
def report(since: str | None, as_json: bool, markdown: bool) -> None:
    """Sum up a shift: what failed, what was done, and what is still open."""
    if as_json and markdown:
        raise click.UsageError("give either --json or --markdown")
    shift: ShiftReport = Api.current().get("report", since=since)
    if as_json:
        print_json(shift)
        return
    zone = f"{datetime.now(UTC).astimezone():%Z}"
    title = f"Report from {cell(moment(shift['since']))} to {cell(moment(shift['until']))} {zone}"
    pause = (
        f"The scheduler was paused {signed(shift['paused'])}." if shift["paused"] else "The scheduler is not paused."
    )
    click.echo(f"# {title}\n\n{as_markdown(pause)}" if markdown else f"{title}\n{printable(pause)}")
    for key, heading, headers, rows in _sections(shift):
        if left_out := shift["left_out"].get(key):
            heading += f" (without the {left_out:,} oldest)"
        if markdown:
            table: list[Sequence[object]] = [headers, ["---"] * len(headers), *rows]
            lines = (f"| {' | '.join(map(as_markdown, row))} |" for row in table)
            click.echo(f"\n## {heading}\n\n" + ("\n".join(lines) if rows else "None."))
        else:
            click.secho(f"\n{heading}" + ("" if rows else ": none"), bold=True)
            if rows:
                print_table(headers, rows)


def as_markdown(value: object) -> str:
    """For use inside a line."""
    text = cell(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)


def _sections(shift: ShiftReport) -> Iterator[_Section]:
    yield _Section(
        "failures",
        "Failures",
        ["Time", "Job", "Run", "Date", "Now", "What happened"],
        [line for failure in shift["failures"] for line in _failure(failure)],
    )
    yield _Section(
        "dropped",
        "Dropped starts",
        ["Last", "Job", "Starts", "Why"],
        [[moment(r["last"]), r["job"], r["count"], r["message"]] for r in shift["dropped"]],
    )
    yield _Section(
        "open_boxes",
        "Boxes still open",
        ["Start", "Box", "Run", "Date", "Waits for"],
        [line for box in shift["open_boxes"] for line in _open_box(box)],
    )
    yield _Section(
        "orders",
        "Orders that need an operator",
        ["Since", "Chain", "Order", "Step", "Date", "Status", "By", "Why"],
        [
            [
                moment(r["at"]),
                r["chain"],
                r["id"] + (f", branch {r['branch']}" if r["branch"] else ""),
                r["step"],
                r["date"],
                r["status"],
                r["by"],
                r["message"],
            ]
            for r in shift["orders"]
        ],
    )
    yield _Section(
        "alarms",
        "Unacknowledged alarms",
        ["Id", "Time", "Type", "Job", "Message"],
        [[r["id"], moment(r["time"]), r["type"], r["job"], r["message"]] for r in shift["alarms"]],
    )
    yield _Section(
        "marks",
        "Holds, ices and noexecs",
        ["Since", "Job", "Mark", "By", "Comment"],
        [
            [
                moment(r["at"]),
                r["job"],
                r["kind"] + (f" with box {r['through']}" if r["through"] else ""),
                r["by"],
                r["comment"],
            ]
            for r in shift["marks"]
        ],
    )
    if shift["overrides"]:
        rows: list[list[object]] = [[r["job"], ", ".join(r["keys"])] for r in shift["overrides"]]
        yield _Section("overrides", "Overrides for the next run", ["Job", "Keys"], rows)


def _failure(row: Failure) -> Iterator[list[object]]:
    order = f" in order {row['order']} of {row['chain']}" if row["order"] and row["run"] else ""
    what = row["status"] + order + (f": {row['message']}" if row["message"] else "")
    yield [moment(row["time"]), row["job"], row["run"], row["date"], row["now"] or "deleted", what]
    for action in row["actions"]:
        names_member = action["command"] == "rerun" and not (action["detail"] or "--").startswith("--")
        words = (action["command"], action["job"], "--from" if names_member else None, action["detail"])
        comment = f" ({action['comment']})" if action["comment"] else ""
        yield [moment(action["at"]), *[None] * 4, f"{action['by']}: {' '.join(filter(None, words))}{comment}"]
    if row["succeeded"]:
        yield [moment(row["succeeded"]), *[None] * 4, "succeeded"]


def _open_box(row: OpenBox) -> Iterator[list[object]]:
    messages = [reason["message"] for reason in row["reasons"]]
    yield [moment(row["start"]), row["job"], row["run"], row["date"], messages[0] if messages else None]
    for message in messages[1:]:
        yield [*[None] * 4, message]
