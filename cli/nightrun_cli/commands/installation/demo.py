"""Runs the example estate, and shows how it goes."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import time
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from nightrun.errors import NightrunError
from nightrun.model.status import RESULTS
from nightrun_cli.api import Api
from nightrun_cli.commands.reports.jobs import print_status, print_why
from nightrun_cli.commands.verbs import fields_of
from nightrun_cli.display.output import cell, coloured, took
from nightrun_cli.display.tree import as_tree

if TYPE_CHECKING:
    from nightrun.reports.as_json import JobReport


_BOX = "eod"
_AT_WORK = {"QUE_WAIT", "STARTING", "RUNNING", "RESTART"}


def run_demo(api: Api, folder: Path) -> None:
    """The agent `localhost` must see the folder at the same path."""
    # A copy, so that the jobs still find their scripts when this installation of the program is replaced.
    shutil.copytree(Path(str(files("nightrun_example") / "eod.jil")).parent, folder / "bank", dirs_exist_ok=True)
    for words in (
        ["apply", str(folder / "bank")],
        ["set", f"BANK_SCRIPTS={folder / 'bank'}"],
        ["set", f"BANK_DATA={folder / 'data'}"],
        ["start", _BOX],
    ):
        click.secho(f"$ nightrun {shlex.join(words)}", bold=True)
        if not (reply := api.command(fields_of(shlex.join(words))))["accepted"]:
            raise NightrunError(f"The example did not start: {reply['message']}")
    rows = _watch(api, reply["run"])
    print_status(rows, {_BOX})
    run = api.get(f"runs/{reply['run']}")
    if run["status"] != "SUCCESS":
        print_why(api.get("why", job=_BOX))
        raise NightrunError("The example did not succeed. `nightrun logs JOB --stderr` says more.")
    click.secho("\n$ nightrun logs eod_report", bold=True)
    click.echo(api.get_bytes("logs", job="eod_report")[0])
    click.echo(f"{_BOX} ended as {coloured('SUCCESS')}. Its files are in {folder / 'data' / run['date']}")


def _watch(api: Api, run: int) -> list[JobReport]:
    """Until the box ends, or stays open with nothing at work."""
    console, told, idle_looks = Console(), set(), 0
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while True:
            ended = api.get(f"runs/{run}")["end"]
            rows: list[JobReport] = api.get("jobs")
            tree = list(as_tree(rows, {_BOX}))
            if console.is_terminal:
                live.update(_table(tree), refresh=True)
            for _, row in () if console.is_terminal else tree:
                if row["status"] in RESULTS and row["job"] not in told:
                    told.add(row["job"])
                    click.echo(f"[{len(told):2}/{len(tree)}] {row['job']} {row['status']}")
            at_work = any(row["status"] in _AT_WORK and row["type"] != "box" for _, row in tree)
            idle_looks = 0 if at_work else idle_looks + 1
            if ended or idle_looks > 3:
                return rows
            time.sleep(0.1)


def _table(tree: list[tuple[int, JobReport]]) -> Table:
    table = Table("JOB", "STATUS", "TOOK", box=None, pad_edge=False)
    for depth, row in tree:
        lasted = None if row["status"] == "ACTIVATED" else took(row)
        table.add_row(Text("  " * depth + row["job"]), Text.from_ansi(coloured(row["status"])), cell(lasted))
    return table


def suggest_next_steps() -> None:
    folder = Path(sys.executable).parent
    click.echo("\nTo go on:")
    if shutil.which("nightrun") is None:
        click.echo(f'  export PATH={shlex.quote(str(folder))}:"$PATH"')
    if chosen := os.environ.get("NIGHTRUN_HOME"):
        click.echo(f"  export NIGHTRUN_HOME={shlex.quote(chosen)}")
    for line, effect in {
        "nightrun console": "a link to the web console",
        "nightrun status": "every job and its latest run",
        "nightrun hold eod_report; nightrun start eod": "run it again, with the last job held",
        "nightrun why eod": "what the box is waiting for",
        "nightrun check FILE.jil": "try your own definitions; `apply` loads them",
        "nightrun down": "stop everything",
    }.items():
        click.echo(f"  {line:<47}# {effect}")
