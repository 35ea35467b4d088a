"""Says what will run."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta
from typing import TYPE_CHECKING

import click

from nightrun.garbage_collection import uncollected
from nightrun_cli.api import Api, complete_job
from nightrun_cli.display.output import json_option, moment, print_json, print_table

if TYPE_CHECKING:
    from nightrun.reports.as_json import ForecastRun


def _until(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    """In the user's own zone, as tables are."""
    if text is None:
        return None
    from nightrun.model.submission import parse_start_time
    from nightrun.model.values import parse_duration

    now = datetime.now(UTC).astimezone()
    try:
        when = now + parse_duration(text) if text[-1:] in ("s", "m", "h", "d") else parse_start_time(text)
    except ValueError:
        raise click.BadParameter("write 06:00, 2030-12-31 06:00, or a duration with a unit such as 12h") from None
    if isinstance(when, datetime):
        return when.astimezone(UTC)
    today = datetime.combine(now.date(), time()) + when
    return (today + timedelta(days=today.astimezone() <= now)).astimezone(UTC)


@click.command()
@click.argument("pattern", required=False, shell_complete=complete_job)
@click.option("--until", metavar="TIME", callback=_until, help="A time or a duration.  [default: 24h]")
@json_option
@uncollected()
def forecast(pattern: str | None, until: datetime | None, as_json: bool) -> None:
    """Say what will start and end when, if every job succeeds and takes its usual time."""
    rows: list[ForecastRun] = Api.current(patience=300).get(
        "forecast", pattern=pattern, until=until and until.isoformat()
    )
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo(f"Nothing will run before {(until or datetime.now(UTC) + timedelta(days=1)).astimezone():%F %R}.")
    else:
        lines = (
            [
                r["job"],
                moment(r["start"]),
                moment(r["end"]),
                r["agent"],
                r["status"],
                "guessed" if r["guessed"] else None,
            ]
            for r in rows
        )
        print_table(["job", "start", "end", "agent", "status", "duration"], lines)
