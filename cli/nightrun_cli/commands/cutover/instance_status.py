"""`instance-status`."""

import click

from nightrun_cli.commands.actions import exact_option, send, what_if_option
from nightrun_cli.commands.verbs import Fields, Verb


@click.command("instance-status", cls=Verb, send=send)
@click.argument("instance")
@click.argument("job")
@click.argument("status")
@click.option("--end", metavar="TIME", help="When it ended, with an offset, such as 2030-12-31T02:00:00Z.")
@click.option("--exit-code", type=int, metavar="N", help="Its exit code.")
@what_if_option
@exact_option
def instance_status(instance: str, job: str, status: str, end: str | None, exit_code: int | None) -> Fields:
    """Give the status of one job of another instance, for conditions on JOB^INSTANCE."""
    return {"instance": instance, "jobs": [{"job": job, "status": status, "end": end, "exit_code": exit_code}]}
