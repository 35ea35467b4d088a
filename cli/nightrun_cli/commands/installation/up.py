"""`nightrun up`, and its options."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from nightrun.errors import Refused, Unreachable
from nightrun_cli.api import Api
from nightrun_cli.commands.access import sign_in_link
from nightrun_cli.commands.definitions.folders import hint_at_errors
from nightrun_cli.commands.installation.home import say, using
from nightrun_cli.commands.pausing import hint_at_pause
from nightrun_infra.home.folder import Home


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    from nightrun.model.values import zone_name

    try:
        return zone_name(name) if name is not None else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    names = {name for value in values for name in value.replace(",", " ").split()}
    return tuple(sorted(names)) if values else None


def _group_roles(context: click.Context, option: click.Parameter, rules: tuple[str, ...]) -> str | None:
    """Not by `envvar`, which would split a group's name at its spaces."""
    return _setting(context, option, ";".join(rules) if rules else os.environ.get("NIGHTRUN_OIDC_GROUPS") or None)


def _folders(_context: click.Context, _option: click.Parameter, paths: tuple[str, ...]) -> tuple[str, ...] | None:
    from nightrun.settings import hot_folders

    if missing := next((path for path in paths if path and not os.path.isdir(path)), None):  # noqa: PTH112
        raise click.BadParameter(f"{missing} is not a folder")
    try:
        return hot_folders(paths) if paths else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _setting(_context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    """Checked as the variable of the same name is. An empty one clears the option."""
    if not text:
        return text
    from nightrun_infra.variables import check

    try:
        return check(str(option.name), text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _file(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """A link stays one, as a renewal may point it elsewhere."""
    if path and not os.path.isfile(path := os.path.abspath(path)):  # noqa: PTH100, PTH113
        raise click.BadParameter(f"{path} is not a file")
    return path


def _profile(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """One that begins with ~ is in the home of each job's owner."""
    return _setting(context, option, path if path and path.startswith("~") else _file(context, option, path))


@click.command()
@click.option("--detach", "-d", is_flag=True, help="Return once jobs can run, and leave everything running.")
@click.option("--paused", is_flag=True, help="Start no job until `resume`.")
@click.option("--demo", is_flag=True, help="Run the example estate once everything is ready.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="The API's port.  [default: a free one]")
@click.option("--public-url", callback=_setting, metavar="URL", help="For links in alerts.  [default: the API's]")
@click.option("--slots", type=click.IntRange(1), metavar="N", help="Jobs at once on the local agent.  [default: 16]")
@click.option("--zone", callback=_zone, metavar="ZONE", help="For schedules that name none.  [default: the machine's]")
@click.option(
    "--live",
    multiple=True,
    callback=_folders,
    metavar="DIR",
    help="A hot folder: its definitions are loaded, and follow every edit. May be repeated.",
)
@click.option(
    "--answer-to",
    multiple=True,
    callback=_names,
    metavar="NAME",
    help="Another machine name that the local agent runs jobs for; '*' is any. May be repeated.",
)
@click.option(
    "--allow-owner",
    multiple=True,
    callback=_names,
    metavar="USER",
    help="An account that the local agent may run jobs as. Once one is listed, root must be too. May be repeated.",
)
@click.option("--default-owner", callback=_setting, metavar="USER", help="The account of jobs that name no owner.")
@click.option("--any-owner/--no-any-owner", default=None, help="Run every job as yourself, whatever its owner.")
@click.option("--shell", callback=_setting, metavar="SHELL", help="For jobs that name none.  [default: bash]")
@click.option("--profile", callback=_profile, metavar="FILE", help="Read for every job, before the job's own profile.")
@click.option(
    "--agents-at", callback=_setting, metavar="HOST:PORT", help="Where agents on other hosts reach Kafka, with TLS."
)
@click.option(
    "--agents-listen", callback=_setting, metavar="ADDRESS", help="What that port is bound to.  [default: its HOST]"
)
@click.option("--tls-at", callback=_setting, metavar="HOST:PORT", help="Where other hosts reach the API, with TLS.")
@click.option(
    "--tls-listen", callback=_setting, metavar="ADDRESS", help="What that port is bound to.  [default: its HOST]"
)
@click.option(
    "--tls-cert", callback=_file, metavar="FILE", help="Its certificate.  [default: the installation issues one]"
)
@click.option("--tls-key", callback=_file, metavar="FILE", help="That certificate's key, if it is in another file.")
@click.option("--tls-ca", callback=_file, metavar="FILE", help="Its authority, if agents' hosts do not trust that.")
@click.option("--keep-history", callback=_setting, metavar="TIME", help="For runs and events.  [default: 400d]")
@click.option("--keep-output", callback=_setting, metavar="TIME", help="For the local agent's logs.  [default: 90d]")
@click.option("--max-output", callback=_setting, metavar="SIZE", help="What is kept of a try's.  [default: 128MiB]")
@click.option("--disk-reserve", callback=_setting, metavar="SIZE", help="Output leaves this free.  [default: 512MiB]")
@click.option(
    "--oidc-issuer",
    envvar="NIGHTRUN_OIDC_ISSUER",
    callback=_setting,
    metavar="URL",
    help="The OpenID Connect provider that signs people in. Put the client's secret in NIGHTRUN_OIDC_CLIENT_SECRET.",
)
@click.option("--oidc-client-id", envvar="NIGHTRUN_OIDC_CLIENT_ID", metavar="ID", help="[default: nightrun]")
@click.option(
    "--oidc-group",
    "oidc_groups",
    multiple=True,
    callback=_group_roles,
    metavar="GROUP=ROLE[:TEAM]",
    help="The role that one of the provider's groups gives. May be repeated.",
)
@click.option("--oidc-groups-claim", envvar="NIGHTRUN_OIDC_GROUPS_CLAIM", metavar="NAME", help="[default: groups]")
@click.option("--oidc-scopes", envvar="NIGHTRUN_OIDC_SCOPES", metavar="WORDS", help="[default: profile email]")
@click.option(
    "--database-url",
    envvar="NIGHTRUN_DATABASE_URL",
    metavar="URL",
    help="Use this PostgreSQL. Other users can see arguments, so put a password in NIGHTRUN_DATABASE_URL instead.",
)
@click.option(
    "--kafka",
    envvar="NIGHTRUN_KAFKA_BOOTSTRAP",
    metavar="BOOTSTRAP",
    help="Use this Kafka, with the login in the NIGHTRUN_KAFKA_* variables.",
)
@click.option("--reset", is_flag=True, help="Forget the remembered options but --keep-*. Data and credentials stay.")
def up(detach: bool, paused: bool, demo: bool, reset: bool, kafka: str | None, **given: Any) -> None:
    """Start PostgreSQL, Kafka, the services and a local agent.

    Whatever dies is restarted. Options other than --detach, --paused and --demo are remembered for the next time.
    """
    from nightrun_infra.doctor.home_checks import check_owners
    from nightrun_infra.doctor.tls_checks import check_home_certificate
    from nightrun_infra.supervisor.start import follow, start
    from nightrun_infra.supervisor.stop import stop

    if paused and demo:
        raise click.UsageError("the demo cannot run in a pause: give either --paused or --demo")
    given["oidc_client_secret"] = os.environ.get("NIGHTRUN_OIDC_CLIENT_SECRET")
    changes = {name: value for name, value in given.items() if value is not None}
    changes |= {name: None for name, value in changes.items() if value == ""}
    if kafka:
        from nightrun_infra.external import kafka_login

        changes["kafka"] = kafka_login(kafka)
    home = Home.current()
    with using(home), _interruptible():
        started = start(
            home,
            lambda remembered: replace(remembered.reset() if reset else remembered, **changes),
            say,
            paused=paused,
        )
    attached = started and not detach
    say(f"Nightrun is {'up' if started else 'already up'} at {home.config().url}, in {home.path}")
    try:
        with _interruptible():
            config = home.config()
            for finding in (*check_owners(config.options), *check_home_certificate(config)):
                if finding.level != "ok":
                    say(f"Warning: {finding.message}. {finding.cure}")
            api = Api(config.url, config.secrets.token, browser_url=config.browser_url)
            if paused and not started:
                reply = api.command({"command": "pause", "comment": "up --paused"})
                if not reply["accepted"]:
                    raise Refused(reply["message"])
            _greet(api, bool(home.config().options.live))
            if demo:
                from nightrun_cli.commands.installation.demo import run_demo, suggest_next_steps

                run_demo(api, home.path / "example")
                suggest_next_steps()
            if attached:
                say("Press Ctrl-C to stop it.")
                follow(home, say)
    except BaseException as reason:
        if attached:
            say("Stopping. Running jobs go on.")
            stop(home)
        if not (attached and isinstance(reason, KeyboardInterrupt)):
            raise


def _greet(api: Api, has_hot_folders: bool) -> None:
    """Jobs run without any of this, so a gateway that is restarting is no reason to fail, or to stop everything."""
    try:
        say(f"Console: {sign_in_link(api)['url']}\nThat link works once. `nightrun console` prints another.")
        hint_at_pause(api, err=True)
        if has_hot_folders:
            hint_at_errors(api)
    except Unreachable:
        say("The gateway does not answer at the moment. `nightrun console` prints a link to the console once it does.")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Makes TERM and a closed terminal act as Ctrl-C does, unless they are ignored, as under nohup."""
    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
