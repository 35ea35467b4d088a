"""An operator's commands."""

import shlex
from collections.abc import Callable
from typing import Any, get_args

import click

from nightrun.errors import NightrunError, Refused
from nightrun.model.selection import VerbForEach
from nightrun.model.status import CompletedStatus, SettableStatus
from nightrun_cli.api import Api, complete_job
from nightrun_cli.commands.pausing import drain
from nightrun_cli.commands.verbs import Fields, Verb, fields_of
from nightrun_cli.commands.what_if import show_what_if
from nightrun_cli.display.output import coloured, json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable


def shown_of(reply: dict[str, Any]) -> dict[str, Any]:
    return {
        key: reply[key] for key in ("id", "accepted", "message", "code", "run", "order", "backfill") if key in reply
    }


def send(fields: Fields, options: dict[str, Any]) -> None:
    if options.get("what_if"):
        show_what_if(fields, exact=options["exact"], as_json=options["as_json"])
        return
    api = Api.current()
    reply = api.command(fields)
    shown = shown_of(reply)
    waits = (options.get("wait") or options.get("drain")) and reply["accepted"]
    if options["as_json"] and not waits:
        print_json(shown)
    if not reply["accepted"]:
        raise Refused(reply["message"])
    if not options["as_json"]:
        for line in (
            reply["message"].split("\n")
            if fields["command"] in ("each", "import-state", "backfill")
            else [reply["message"]]
        ):
            click.echo(printable(line))
    if options.get("drain"):
        drain(api, shown, options["as_json"])
    elif waits:
        path = f"runs/{reply['run']}" if reply["run"] else f"orders/{reply['order']}"
        # A failed order that can be resumed has no end.
        result = next(
            seen for seen in api.watch(path) if seen["end"] or (not reply["run"] and seen["status"] == "FAILURE")
        )
        what = result["job"] if reply["run"] else f"order {result['id']}"
        if options["as_json"]:
            print_json(result | {key: value for key, value in shown.items() if key not in result})
        if not result["end"]:
            raise NightrunError(f"{what} failed, and waits for resume-order or cancel-order: {result['message']}")
        if result["status"] != "SUCCESS":
            raise NightrunError(f"{what} ended as {result['status']}: {result['message']}")
        if not options["as_json"]:
            click.echo(f"{printable(what)} ended as {coloured('SUCCESS')}")


job_argument = click.argument("job", shell_complete=complete_job)
pattern_argument = click.argument("job", metavar="JOB|PATTERN", shell_complete=complete_job)
what_if_option = click.option("--what-if", is_flag=True, help="Show what it would do, and change nothing.")
exact_option = click.option("--exact", is_flag=True, help="With --what-if: play every job, however long that takes.")
wait_option = click.option("--wait", is_flag=True, help="Wait for the end; exit 1 unless it is SUCCESS.")
date_option = click.option(
    "--date", metavar="DAY", help="The business date. An earlier one releases nothing outside the job."
)
priority_option = click.option("--priority", type=click.IntRange(1, 100), metavar="N", help="Higher goes first.")


def run_option(description: str) -> Any:
    return click.option("--run", type=click.IntRange(1), metavar="RUN", help=description)


only_run_option = run_option("Only this run of the job.")
latest_run_option = run_option("Refuse unless this is the job's latest run.")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.UsageError(f"write NAME=VALUE, not {text}")
    return name, value


param_option = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda _context, _option, given: dict(map(_assignment, given)),
    help="A parameter. May be repeated.",
)


def _amounts(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    return dict(_assignment(text if "=" in text else f"{text}=1") for text in given) or None


def verb(name: str, description: str, *parameters: Any, send: Callable[..., None] = send) -> click.Command:
    """A command whose arguments and options are its fields."""

    def fields(**given: Any) -> Fields:
        return given

    for parameter in reversed((*parameters, what_if_option, exact_option)):
        fields = parameter(fields)
    return click.command(name, cls=Verb, send=send, help=description)(fields)


@click.command("set", cls=Verb, send=send)
@click.argument("assignment", metavar="NAME=VALUE")
@what_if_option
@exact_option
def set_global(assignment: str) -> Fields:
    """Set a global, for v(NAME) in conditions and $$NAME in commands."""
    name, value = _assignment(assignment)
    return {"name": name, "value": value}


def _deferred_action(_context: click.Context, _argument: click.Parameter, words: tuple[str, ...]) -> Fields:
    return fields_of(shlex.join(words) if words[1:] else words[0])


defer = verb(
    "defer",
    "Keep a command for a later time, as in: defer 06:00 off-hold load.",
    click.argument("at", metavar="TIME"),
    click.argument("action", nargs=-1, required=True, metavar="COMMAND...", callback=_deferred_action),
)
defer.context_settings["ignore_unknown_options"] = True  # They are the deferred command's.
about_option = click.option("--job", metavar="JOB", help="The job that it is about.", shell_complete=complete_job)


@click.command()
@click.argument("job", required=False, shell_complete=complete_job)
@json_option
def deferred(job: str | None, as_json: bool) -> None:
    """Show the deferred commands, the next first."""
    rows = Api.current().get("deferred", job=job)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No command is deferred.")
    else:
        lines = [
            [
                row["number"],
                moment(row["at"]),
                " ".join(filter(None, (row[key] for key in ("command", "job", "name", "status")))),
                row["by"],
                row["comment"],
            ]
            for row in rows
        ]
        print_table(["number", "at", "command", "by", "comment"], lines)


COMMANDS = [
    verb(
        "start",
        "Submit a run, if nothing but the job's times stands in the way.",
        job_argument,
        click.option("--at", metavar="TIME", help="Book it for 14:30, 2030-12-31 14:30, or a REL expression after =."),
        click.option("--at-zone", metavar="ZONE", help="For --at alone."),
        priority_option,
        click.option("--queue", metavar="QUEUE", help="Instead of the job's own, like the options below."),
        click.option("--window", metavar="WINDOW"),
        click.option("--zone", metavar="ZONE", help="For --at, and for a window that has none."),
        click.option("--min-open", metavar="DURATION", help="How long the window must stay open."),
        click.option("--overdue", type=click.Choice(["reschedule", "overdue", "cancel", "hold"], case_sensitive=False)),
        click.option(
            "--resource", "resources", multiple=True, metavar="NAME[=N]", callback=_amounts, help="May be repeated."
        ),
        click.option("--hold/--no-hold", default=None, help="Whether the run waits for off-hold."),
        click.option("--parent", metavar="JOB", help="Make it a child of that job's run.", shell_complete=complete_job),
        date_option,
        param_option,
        latest_run_option,
        wait_option,
    ),
    verb(
        "force-start",
        "Submit a run whatever its condition and box, and end a hold or ice.",
        job_argument,
        date_option,
        param_option,
        latest_run_option,
        wait_option,
    ),
    verb(
        "rerun",
        "Reopen a box's last run, and run a member and what follows it again.",
        click.argument("job", metavar="BOX", shell_complete=complete_job),
        click.option("--from", "from", metavar="JOB", shell_complete=complete_job, help="The member to begin with."),
        click.option(
            "--failed-items",
            is_flag=True,
            help="Repeat only the items of a list that did not succeed. BOX may then be the job itself.",
        ),
        click.option("--date", metavar="DAY", help="Reopen the run for this business date, not the current one."),
        latest_run_option,
        wait_option,
    ),
    verb("kill", "End a running job or box as TERMINATED.", job_argument, only_run_option),
    verb("cancel", "End a run that has not started, or a booked start.", job_argument, only_run_option),
    verb("abandon", "End an UNKNOWN run, whose agent will not return, as lost.", job_argument, only_run_option),
    verb("hold", "Keep a job from starting. Its dependants wait.", pattern_argument, latest_run_option),
    verb(
        "off-hold",
        "End a hold. The job starts at once if it is due and its condition holds.",
        pattern_argument,
        latest_run_option,
        click.option("--no-start", is_flag=True, help="Do not start it, and forget a time that came meanwhile."),
    ),
    verb(
        "ice",
        "Take a job out of the flow. Its dependants go on as if it had succeeded.",
        pattern_argument,
        latest_run_option,
    ),
    verb(
        "off-ice",
        "End an ice. The job waits for its time or condition to occur anew.",
        pattern_argument,
        latest_run_option,
    ),
    verb("noexec", "Let a job succeed in its turn without running its command.", pattern_argument, latest_run_option),
    verb("off-noexec", "Let a job run its command again.", pattern_argument, latest_run_option),
    verb(
        "set-status",
        "Overrule a job's status. Its dependants act on the new one.",
        job_argument,
        click.argument("status", type=click.Choice(get_args(SettableStatus), case_sensitive=False)),
        latest_run_option,
    ),
    verb(
        "each",
        "Give one verb for up to 100 jobs, in one step.",
        click.argument("verb", type=click.Choice(get_args(VerbForEach)), metavar="VERB"),
        click.argument("jobs", nargs=-1, required=True, metavar="JOB...", shell_complete=complete_job),
        click.option("--status", type=click.Choice(get_args(SettableStatus), case_sensitive=False)),
    ),
    verb(
        "complete",
        "Give the result of a run with external completion.",
        click.argument("job", required=False, shell_complete=complete_job),
        run_option("The run that the answer is for, its $NIGHTRUN_RUN. A late answer then completes no other."),
        click.option("--status", type=click.Choice(get_args(CompletedStatus), case_sensitive=False), required=True),
    ),
    verb(
        "set-priority",
        "Change the priority of a run that waits in line. Higher goes first.",
        job_argument,
        click.argument("priority", type=click.IntRange(1, 100)),
        only_run_option,
    ),
    verb(
        "signal",
        "Send signals, such as HUP, to the processes of a running job.",
        job_argument,
        click.argument("signals", nargs=-1, required=True, metavar="SIGNAL..."),
        only_run_option,
    ),
    verb("comment", "Put a text in the audit trail.", click.argument("text"), about_option),
    verb("alarm", "Raise an ERROR with this text.", click.argument("text"), about_option),
    defer,
    deferred,
    verb("cancel-deferred", "Drop a deferred command.", click.argument("number", type=click.IntRange(1))),
    verb(
        "raise", "Raise an event. Each job with that on_event runs once for it.", click.argument("event"), param_option
    ),
    verb(
        "pause",
        "Stop all new starts but forced ones, until resume.",
        click.option("--drain", is_flag=True, help="Wait until nothing runs, and show what still does."),
    ),
    verb(
        "resume",
        "End a pause. Starts that fell due meanwhile follow their job's `missed`.",
        click.option("--skip", multiple=True, metavar="PATTERN", help="Drop those of these jobs. May be repeated."),
        click.option("--confirm", metavar="CODE", help="After a restore: the code that `resume` alone has shown."),
    ),
    set_global,
    verb("unset", "Remove a global.", click.argument("name")),
]
