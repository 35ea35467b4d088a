"""The entry point: the commands, and what each kind of failure looks like."""

import gc
import os
import sys

import click

from nightrun.errors import NightrunError, Unreachable, did_you_mean
from nightrun_cli.commands import access, actions, backfills, capacity, channels, login, notifications, orders
from nightrun_cli.commands.cutover import bridge, import_state, instance_status, replay
from nightrun_cli.commands.definitions import files, folders, revisions, schema, simulate
from nightrun_cli.commands.installation import backups, doctor, lifecycle, serve
from nightrun_cli.commands.reports import calendars, deadlines, forecast, handover, jobs, logs, windows
from nightrun_cli.display.text import printable

_SECTIONS = {
    "Run Nightrun": [*lifecycle.COMMANDS, doctor.doctor, *serve.COMMANDS, *backups.COMMANDS],
    "Define jobs": [
        *files.COMMANDS,
        files.export,
        *revisions.COMMANDS,
        folders.folders,
        simulate.simulate,
        schema.schema,
    ],
    "See what is going on": [
        *jobs.COMMANDS,
        logs.logs,
        handover.report,
        windows.windows,
        forecast.forecast,
        deadlines.deadlines,
        deadlines.critical_path,
        calendars.calendar,
    ],
    "Act on jobs": actions.COMMANDS,
    "Run a range of earlier dates": backfills.COMMANDS,
    "Take over from AutoSys": [
        replay.replay,
        import_state.import_state,
        bridge.bridge,
        instance_status.instance_status,
    ],
    "Hear of errors and warnings": [*notifications.COMMANDS, channels.channels],
    "Send orders through chains": orders.COMMANDS,
    "Share locks, queues, resources and agents": capacity.COMMANDS,
    "Sign in, give access and audit it": [*login.COMMANDS, *access.COMMANDS],
}


class _Program(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:<13}", command.get_short_help_str(80)) for command in commands])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"{args[0]!r} is not a command{did_you_mean(args[0], self.commands)}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Program,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="nightrun")
def nightrun() -> None:
    """A batch scheduler that runs the definitions you already have.

    NIGHTRUN_HOME names a local installation. NIGHTRUN_URL and NIGHTRUN_TOKEN name a remote one.
    """


def main() -> None:
    gc.freeze()  # Or Python would search all that it has imported for garbage, just to exit.
    try:
        nightrun(prog_name="nightrun")
    except NightrunError as error:
        click.echo("\n".join(map(printable, str(error).splitlines())), err=True)
        sys.exit(3 if isinstance(error, Unreachable) else 1)
    except OSError as error:
        click.echo(f"Cannot use {printable(str(error.filename or 'the output'))}: {error.strerror or error}", err=True)
        # Python would try once more, at its exit, to write what is left in the buffer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
