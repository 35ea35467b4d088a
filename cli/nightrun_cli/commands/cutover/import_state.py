"""`import-state`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nightrun_cli.commands.actions import exact_option, send, what_if_option
from nightrun_cli.commands.cutover.options import dates_option, zone_of, zone_option
from nightrun_cli.commands.verbs import Fields, Verb

if TYPE_CHECKING:
    from nightrun.formats.history.times import DateOrder


@click.command("import-state", cls=Verb, send=send)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@zone_option
@dates_option
@click.option("--instance", metavar="NAME", help="The jobs stay in this other instance: conditions name them JOB^NAME.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@what_if_option
@exact_option
def import_state(
    files: tuple[Path, ...], zone: str | None, dates: DateOrder | None, instance: str | None, dry_run: bool
) -> Fields:
    """Take over statuses, globals and durations from autorep's reports."""
    from nightrun.formats.history import reader
    from nightrun_cli.commands.cutover.reports import Reports

    reports = Reports()
    for file in files:
        reports.add(reader.read(file, zone_of(zone), dates))
    if instance is not None:
        return {"command": "instance-status", "instance": instance, "jobs": reports.jobs(), "dry_run": dry_run}
    return {"jobs": reports.jobs(), "globals": reports.globals(), "durations": reports.durations(), "dry_run": dry_run}
