"""Commands that check, load, print and remove definitions."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nightrun.errors import Refused
from nightrun_cli.api import Api, complete_job
from nightrun_cli.commands.verbs import Fields, Verb
from nightrun_cli.display.changes import print_values
from nightrun_cli.display.output import counted, json_option, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.checks.readiness import Readiness
    from nightrun.formats.maps.names import NameMap
    from nightrun.model.estate import Problem

_CHANGES_SHOWN = 200
_NEEDS_SHOWN = 10
_NEEDS = {"instances": "other instances", "grants": "grants for sendevent", "jobs": "jobs from other files"}
_COLOURS = {"error": "red", "warning": "yellow", "note": None}

paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)


def _read_map(context: click.Context, _option: click.Parameter, path: Path | None) -> "NameMap | None":
    if path is None or context.resilient_parsing:
        return None
    from nightrun.formats.maps.names import NameMap

    return NameMap.read(path)


map_option = click.option(
    "--map",
    "names",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    callback=_read_map,
    help="Rename agents, owners, prefixes and more, as this file says.",
)


def _print_problems(problems: "Sequence[Problem]", *, to_stderr: bool) -> None:
    for problem in problems:
        is_error = problem.severity == "error"
        click.secho(printable(str(problem)), fg=_COLOURS[problem.severity], err=to_stderr or is_error)


@click.command()
@paths_argument
@map_option
@click.option("--strict", is_flag=True, help="Exit with 1 for a warning too.")
@json_option
def check(paths: tuple[Path, ...], names: "NameMap | None", strict: bool, as_json: bool) -> None:
    """Validate files or folders of definitions. It needs no running scheduler."""
    from nightrun.checks.readiness import readiness
    from nightrun.formats import load as loading
    from nightrun.garbage_collection import leave_unfreed, uncollected

    with uncollected():
        load, problems = loading.check(paths, names)
        leave_unfreed(load)
        ready = readiness(load, problems)
    severities = Counter(problem.severity for problem in problems)
    if as_json:
        print_json({"jobs": list(load.definitions.jobs), "problems": problems, "readiness": ready})
    else:
        _print_problems(problems, to_stderr=False)
        kinds = {kind[:-1]: len(named) for kind, named in load.definitions if named and kind.endswith("s")}
        counts = {"job": 0, **kinds, "error": severities["error"], "warning": severities["warning"]}
        counts = {"update": len(load.updates), **counts} if load.updates else counts
        click.echo(", ".join(counted(number, noun) for noun, number in counts.items()))
        jobs = load.definitions.jobs.values() if ready.can_run < ready.jobs else ()
        if blocked := sum(bool(job.unsupported) for job in jobs):
            click.echo(f"{counted(blocked, 'job')} would load, but fail when started: see [unsupported] above")
        if ready.jobs:
            _print_readiness(ready)
    if severities["error"] or (strict and severities["warning"]):
        sys.exit(1)


def _print_readiness(ready: "Readiness") -> None:
    if any(ready.needs.values()):
        click.echo("Before the first night, these jobs need:")
    for kind, needs in ready.needs.items():
        shown = [f"{need.name} ({counted(need.jobs, 'job')})" for need in needs[:_NEEDS_SHOWN]]
        more = f" and {len(needs) - len(shown):,} more: see --json" if len(needs) > len(shown) else ""
        if shown:
            click.echo(printable(f"  {_NEEDS.get(kind, kind)}: {', '.join(shown)}{more}"))
    others = {"faulty": ready.faulty, "unsupported": ready.unsupported, "behind a job that cannot run": ready.behind}
    why_not = ", ".join(f"{number:,} {what}" for what, number in others.items() if number)
    share = f"{ready.can_run:,} of {counted(ready.jobs, 'job')} can run ({100 * ready.can_run // ready.jobs}%)"
    click.echo(f"{share}: {why_not}" if why_not else share)


def send_change(fields: Fields, options: dict[str, Any]) -> None:
    _print_reply(_reply_to(fields), options)


def _reply_to(fields: Fields) -> dict[str, Any]:
    from pydantic_core import to_json

    api = Api.current()
    api.encode = to_json
    return api.command(fields)


def _print_reply(reply: dict[str, Any], options: dict[str, Any]) -> None:
    from nightrun.formats.load import as_named
    from nightrun.model.estate import Problem

    found = as_named(map(Problem.model_validate, reply["problems"]), options.get("paths", ()))
    problems = sorted([*click.get_current_context().meta.get("warnings", []), *found], key=lambda p: (p.file, p.line))
    if options["as_json"]:
        shown = ("id", "accepted", "message", "changes", "starts", "moves_later")
        print_json({key: reply[key] for key in shown} | {"problems": problems})
    else:
        _print_problems(problems, to_stderr=True)
    if not reply["accepted"]:
        raise Refused(reply["message"])
    if not options["as_json"]:
        _print_changes(reply["changes"], everything=options.get("dry_run", False))
        if options.get("dry_run"):
            print_values(reply["changes"])
        if reply["starts"]:
            print_table(["would start" if options.get("dry_run") else "started"], ([name] for name in reply["starts"]))
        click.echo(printable(reply["message"]))


def _print_changes(changes: list[dict[str, Any]], *, everything: bool) -> None:
    shown = changes if everything else changes[:_CHANGES_SHOWN]
    if shown:
        rows = ([c["change"], c["kind"].removesuffix("s"), c["name"], ", ".join(c["keys"])] for c in shown)
        print_table(["change", "kind", "name", "keys"], rows)
    if len(changes) > len(shown):
        click.echo(f"... and {len(changes) - len(shown)} more")


class _Apply(Verb):
    """Large files are first offered by their digest alone, and are read only if the gateway does not know that."""

    def invoke(self, ctx: click.Context) -> None:
        from nightrun.formats.digest import digest_of

        options = ctx.params
        if not (digest := digest_of(options["paths"], options["names"])):
            return super().invoke(ctx)
        try:
            reply = _reply_to(self.fields(ctx, digest=digest))
        except Refused:
            fields = self.fields(ctx)
            if digest_of(options["paths"], options["names"]) == digest:  # No file has changed while it was read.
                fields["reading"] = {"digest": digest, "warnings": [dict(each) for each in ctx.meta["warnings"]]}
            reply = _reply_to(fields)
        return _print_reply(reply, options)


@click.command(cls=_Apply, send=send_change)
@paths_argument
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing.")
@click.option("--source", metavar="NAME", help="Whose these definitions are, from build to build. Default: the path.")
@click.option("--prune", is_flag=True, help="Remove what was loaded from this source and is no longer in it.")
@click.option("--force", is_flag=True, help="Prune even what a remaining definition names.")
@map_option
@click.pass_context
def apply(
    context: click.Context,
    /,
    paths: tuple[Path, ...],
    names: "NameMap | None",
    digest: str | None = None,
    **flags: bool | str | None,
) -> Fields:
    """Load files or folders of definitions, all or none.

    Statuses, holds and ice stay as they are, and the reply names each job that the change itself starts.
    """
    from nightrun.formats.load import absolute, load_or_refuse
    from nightrun.formats.maps.loads import source_of
    from nightrun.garbage_collection import leave_unfreed, uncollected

    if names and flags["source"] is None:
        flags["source"] = source_of(absolute(paths), names)
    if digest:
        return {"reading": {"digest": digest}, **flags}
    with uncollected():
        load = load_or_refuse(paths, context.meta.setdefault("warnings", []), names)
        leave_unfreed(load)
        return {"load": load.model_dump(mode="json"), **flags}


@click.command(cls=Verb, send=send_change)
@click.argument("jobs", metavar="JOB...", nargs=-1, required=True, shell_complete=complete_job)
@click.option("--force", is_flag=True, help="Delete even a job that a remaining condition names.")
def delete(jobs: tuple[str, ...], force: bool) -> Fields:
    """Remove jobs' definitions. Their history stays."""
    return {"jobs": jobs, "force": force}


COMMANDS = [check, apply, delete]


@click.command()
@click.argument("pattern", required=False, shell_complete=complete_job)
@click.option(
    "--format",
    "form",
    type=click.Choice(["yaml", "jil", "autosys"]),
    default="yaml",
    help="The default is yaml. autosys is JIL without Nightrun's own attributes.",
)
def export(pattern: str | None, form: str) -> None:
    """Print definitions as text that loads back the same. A box brings its members."""
    text = Api.current().get_bytes("export", format=form, pattern=pattern)[0]
    if pattern and text.strip() in (b"", b"jobs: {}"):
        raise Refused(f"no definition matches {pattern}")
    click.echo(text, nl=False)
    if form == "autosys" and text.startswith(b"# Lacks: "):
        click.echo("warning: JIL cannot say everything: see the lines `# Lacks:` at the top of the export", err=True)
