"""`pause --drain`, and what other commands say of a pause."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from nightrun.errors import NightrunError
from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, counted, moment, print_json
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import Signed


Row = dict[str, Any]

_NAMED = 10


def signed(row: Signed | Row) -> str:
    return f"by {row['by']} at {cell(moment(row['at']))}" + (f" ({row['comment']})" if row["comment"] else "")


def hint_at_pause(api: Api, *, err: bool) -> None:
    if paused := api.get("pause")["paused"]:
        click.secho(printable(f"The scheduler was paused {signed(paused)}. `nightrun resume` ends that."), err=err)


def drain(api: Api, reply: Row, as_json: bool) -> None:
    shown = None
    for state in api.watch("pause"):
        if not state["paused"]:
            raise NightrunError("The scheduler was resumed before it had drained.")
        if not (running := state["running"]):
            break
        if shown != (shown := [(run["run"], run["status"]) for run in running]):
            click.echo(f"Waiting for {counted(len(running), 'run')}: {_some(running)}", err=as_json)
            if unknown := [run for run in running if run["status"] == "UNKNOWN"]:
                cure = "`nightrun abandon JOB` ends a run whose agent will not return"
                click.echo(
                    f"  The agent is silent, and a process may still run, for {_some(unknown)}. {cure}.", err=True
                )
    if state["waiting"]:
        click.echo(f"No process, but no result yet, so not waited for: {_some(state['waiting'])}", err=as_json)
    if as_json:
        print_json(reply | state)
    else:
        click.echo("Drained: nothing is running.")


def _some(runs: list[Row]) -> str:
    named = ", ".join(f"{run['job']} (run {run['run']}, {run['status']})" for run in runs[:_NAMED])
    return printable(named) + (f" and {len(runs) - _NAMED:,} more" if len(runs) > _NAMED else "")
