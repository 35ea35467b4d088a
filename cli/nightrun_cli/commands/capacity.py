"""Commands about locks, queues, resources and agents."""

from collections.abc import Callable
from typing import Any

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.actions import job_argument, verb
from nightrun_cli.display.output import json_option, print_json, print_table

Row = dict[str, Any]

_NAMED = 8


def _report(name: str, columns: dict[str, Callable[[Row], object]]) -> click.Command:
    @click.command(name, help=f"Show {name}, with who holds each and who waits, in order.")
    @json_option
    def command(as_json: bool) -> None:
        rows, noun = Api.current().get(name), name.removesuffix("s")
        if as_json:
            print_json(rows)
        elif not rows:
            click.echo(f"There are no {name}.")
        else:
            lines = [
                [
                    row[noun] + ("" if row["defined"] or noun == "agent" else " (not defined)"),
                    *(column(row) for column in columns.values()),
                    _users(row["holders"]),
                    _users(row["waiters"]),
                ]
                for row in rows
            ]
            print_table([noun, *columns, "holders", "waiters"], lines)

    return command


def _users(users: list[Row]) -> str:
    more = f" and {len(users) - _NAMED:,} more" if len(users) > _NAMED else ""
    return ", ".join(map(_user, users[:_NAMED])) + more


def _user(user: Row) -> str:
    notes = user["units"] or [user["amount"] or ("shared" if user["mode"] == "shared" else None)]
    said = " ".join(str(note) for note in (*notes, None if user["run"] else "kept") if note)
    who = f"order {user['order']} of {user['job']}" if user.get("order") else str(user["job"])
    return f"{who} ({said})" if said else who


def _of(used: int, limit: int | None) -> str:
    return str(used) if limit is None else f"{used}/{limit}"


def _uses(uses: dict[str, Row]) -> str:
    return ", ".join(name if use["limit"] is None else f"{name} {_of(**use)}" for name, use in uses.items())


COMMANDS = [
    _report("locks", {"max shared": lambda row: row["max_shared"]}),
    _report(
        "queues", {"used": lambda row: _of(row["used"], row["limit"]), "providers": lambda row: _uses(row["providers"])}
    ),
    _report(
        "resources",
        {
            "used": lambda row: _of(row["used"], row["amount"]),
            "units": lambda row: ", ".join(f"{unit} {state}" for unit, state in row["units"].items()),
            "agents": lambda row: _uses(row["agents"]),
        },
    ),
    _report(
        "agents",
        {
            "state": lambda row: row["state"],
            "version": lambda row: row["version"] or "",
            "slots": lambda row: _of(row["used"], row["slots"]),
            "load": lambda row: _of(row["load"], row["max_load"]),
        },
    ),
    verb(
        "resource",
        "Take a resource's unit out of service, or put it back. A try that uses it is ended.",
        click.argument("state", type=click.Choice(["down", "up"])),
        click.argument("unit"),
    ),
    verb(
        "agent",
        "Send no more runs to an agent, do so again, or remove one that is gone. What runs there goes on.",
        click.argument("state", type=click.Choice(["offline", "online", "remove"])),
        click.argument("name"),
    ),
    verb("release", "Give back the resources that a job has kept since its last run.", job_argument),
]
