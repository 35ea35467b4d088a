"""Shows what an action would do."""

from typing import Any

import click

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, moment, print_json
from nightrun_cli.display.text import printable

_LISTED = 50


def show_what_if(fields: dict[str, Any], *, exact: bool, as_json: bool) -> None:
    api, whole = (Api.current(patience=3600), "what-if?exact=true") if exact else (Api.current(patience=300), "what-if")
    answer = api.post(whole if as_json else "what-if?at_once=true", fields)
    if as_json:
        print_json(answer)
    if not answer["accepted"]:
        raise Refused(f"It would be refused: {answer['message']}")
    if as_json:
        return
    if change := answer["global_change"]:
        was = "not set" if change["was"] is None else f"{change['was']!r}, set by {change['set_by']}"
        becomes = "not set" if change["becomes"] is None else repr(change["becomes"])
        _list(f"The global {change['name']}", [f"now: {was}", f"afterwards: {becomes}"])
    _list("Would start at once", answer["starts"], always=True)
    _list("Would be queued, and start as soon as they can", answer["queued"])
    _list("Would end at once", answer["ends"])
    _list("Would lose their turn or a waiting run", answer["dropped"])
    _list("The reply would be", answer["message"].split("\n"))
    _show_the_day(api.post(whole, fields))


def _show_the_day(answer: dict[str, Any]) -> None:
    if not answer["accepted"]:
        raise Refused(f"By now it would be refused: {answer['message']}")
    if answer["once_resumed"]:
        click.echo("The scheduler is paused. What follows supposes that you resume it right after this action.")
    _list("Would be blocked", answer["blocked"], always=True)
    _list("Would also run, later", answer["released"])
    _list(
        "Would start at another time",
        [f"{m['job']}: {_at(m['becomes'])}, not {_at(m['was'])}" for m in answer["moved"]],
    )
    _list("Deadlines that would be missed", _deadlines(answer["missed"]), always=not answer["worsened"])
    _list("Deadlines that are at risk already, and would be missed by more", _deadlines(answer["worsened"]))
    _list("Deadlines that would be saved", _deadlines(answer["saved"]))
    _list("Starts that would be skipped", _skips(answer["missed"]))
    _list("Starts that would no longer be skipped", _skips(answer["saved"]))
    if answer["approximate"]:
        click.echo(
            "Times are rough, and jobs that only compete for locks or slots are left out. --exact plays them all."
        )
    if answer["saved"] or answer["released"]:
        click.echo("That compares the action with a night in which nobody acts at all.")
    click.echo(
        f"Nothing was changed. This looks ahead to {_at(answer['until'])}, with every job succeeding in its usual time."
    )


def _deadlines(found: list[dict[str, Any]]) -> list[str]:
    return [f"{m['job']}: {m['reason']} at {_at(m['time'])}" for m in found if m["reason"] != "skipped"]


def _skips(found: list[dict[str, Any]]) -> list[str]:
    return [f"{m['job']} at {_at(m['time'])}" for m in found if m["reason"] == "skipped"]


def _at(stamp: str) -> str:
    return cell(moment(stamp))


def _list(title: str, lines: list[str], *, always: bool = False) -> None:
    if lines or always:
        click.echo(click.style(f"{title}:", bold=True) + ("" if lines else " none"))
    for line in lines[:_LISTED]:
        click.echo(f"  {printable(line)}")
    if lines[_LISTED:]:
        click.echo(f"  and {len(lines) - _LISTED:,} more")
