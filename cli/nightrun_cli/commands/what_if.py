"""Shows what an action would do."""

from typing import Any

import click

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, moment, print_json
from nightrun_cli.display.text import printable

_LISTED = 50


def show_what_if(fields: dict[str, Any], *, as_json: bool) -> None:
    answer = Api.current(patience=300).post("what-if", fields)
    if as_json:
        print_json(answer)
    if not answer["accepted"]:
        raise Refused(f"It would be refused: {answer['message']}")
    if as_json:
        return
    _list("Would start at once", answer["starts"], always=True)
    _list("Would end at once", answer["ends"])
    if answer["once_resumed"]:
        click.echo("The scheduler is paused. What follows supposes that you resume it right after this action.")
    _list("Would be blocked", answer["blocked"], always=True)
    _list("Would also run, later", answer["released"])
    _list(
        "Would start at another time",
        [f"{m['job']}: {_at(m['becomes'])}, not {_at(m['was'])}" for m in answer["moved"]],
    )
    deadlines = [m for m in answer["saved"] if m["reason"] != "skipped"]
    skips = [m for m in answer["saved"] if m["reason"] == "skipped"]
    _list("Deadlines that would be missed", list(map(_deadline, answer["missed"])), always=True)
    _list("Deadlines that would be saved", list(map(_deadline, deadlines)))
    _list("Starts that would no longer be skipped", [f"{m['job']} at {_at(m['time'])}" for m in skips])
    click.echo(
        f"Nothing was changed. This looks ahead to {_at(answer['until'])}, with every job succeeding in its mean time."
    )


def _deadline(missed: dict[str, Any]) -> str:
    return f"{missed['job']}: {missed['reason']} at {_at(missed['time'])}"


def _at(stamp: str) -> str:
    return cell(moment(stamp))


def _list(title: str, lines: list[str], *, always: bool = False) -> None:
    if lines or always:
        click.echo(click.style(f"{title}:", bold=True) + ("" if lines else " none"))
    for line in lines[:_LISTED]:
        click.echo(f"  {printable(line)}")
    if lines[_LISTED:]:
        click.echo(f"  and {len(lines) - _LISTED:,} more")
