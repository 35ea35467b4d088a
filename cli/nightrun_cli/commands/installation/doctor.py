"""Says what is wrong with an installation, and how to cure it."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from nightrun.errors import NightrunError
from nightrun.findings import Finding, fault
from nightrun_cli.api import Api
from nightrun_cli.display.output import counted, json_option, print_json
from nightrun_cli.display.text import printable
from nightrun_infra.home.folder import Home

_PATIENCE = 15.0
_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the installation, and say how to cure what is wrong.

    It exits 1 on a fault. With NIGHTRUN_URL it checks only what the API shows.
    """
    findings = []
    for finding in _findings():
        findings.append(finding)
        if not as_json:
            _show(finding)
    faults, warnings = (sum(each.level == level for each in findings) for level in ("fault", "warning"))
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        click.echo(f"\n{counted(faults, 'fault')}, {counted(warnings, 'warning')}.")
    sys.exit(1 if faults else 0)


def _findings() -> Iterator[Finding]:
    # Here, as it brings pydantic, which would slow the start of every other command.
    from nightrun_cli.commands.installation.diagnosis import check_api

    if not os.environ.get("NIGHTRUN_URL"):
        from nightrun_infra.doctor.home_checks import check_home, is_running

        yield from check_home(home := Home.current())
        if not is_running(home, "gateway"):
            return
    try:
        api = Api.current(_PATIENCE, retries=False)
    except NightrunError as error:
        yield fault("gateway", str(error).removesuffix("."), "Mend that, and try again.")
    else:
        yield from check_api(api)


def _show(finding: Finding) -> None:
    level = click.style(f"{finding.level:<9}", fg=_COLOURS[finding.level])
    click.echo(f"{level}{finding.check:<14}{printable(' '.join(finding.message.splitlines()))}")
    if finding.cure:
        click.echo(f"{'':<23}{printable(finding.cure)}")
