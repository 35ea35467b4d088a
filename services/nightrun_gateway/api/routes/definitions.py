"""The part of the HTTP API that prints definitions, and changes them by JIL's statements."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from pydantic import ValidationError

from nightrun.errors import NightrunError, Refused, in_plain_words
from nightrun.formats.autocal.writer import write_autocal
from nightrun.formats.common.limits import MAX_FILE_BYTES
from nightrun.formats.common.selection import selected
from nightrun.formats.jil.script import entries_of
from nightrun.formats.jil.writer import write_jil
from nightrun.formats.yaml.writer import write_yaml
from nightrun.garbage_collection import collections_put_off
from nightrun.messages.commands import Apply, Override
from nightrun.messages.replies import FullReply
from nightrun.model.estate import KINDS, Definitions
from nightrun.model.job import Job
from nightrun.model.values import Frozen, Text
from nightrun.rights.changes import plan_for
from nightrun.rights.commands import check_command
from nightrun_gateway.api.backend import Caller, Pattern, Uses
from nightrun_gateway.api.parameters import Sees
from nightrun_gateway.api.routes.commands import answered_by, read_body
from nightrun_gateway.intake.jil_scripts import Gone, Outcome, ScriptRun
from nightrun_queries.definitions import Bodies, read_bodies, read_estate
from nightrun_queries.jobs import read_marked, read_overrides
from nightrun_queries.visibility.sight import Sight

_EXPIRES_AFTER = timedelta(seconds=50)
_MANY_JOBS = 1000
"""Fewer are validated sooner than a large estate is listed."""

router = APIRouter()


class Script(Frozen):
    text: str
    dry_run: bool = False
    comment: Text | None = None


def _kinds(kind: str | None) -> Sequence[str]:
    if kind and kind not in KINDS:
        raise NightrunError(f"kind must be one of {', '.join(KINDS)}")
    return [kind] if kind else KINDS


def _shown(bodies: Bodies, sight: Sight) -> Bodies:
    return {
        kind: {name: sight.masked(kind, name, body) for name, body in named.items() if sight.may_read(kind, name, body)}
        for kind, named in bodies.items()
    }


def _loadable(bodies: Bodies, sight: Sight) -> Bodies:
    """What a team's editor may change or repeat. The rest would have its whole file refused."""
    return {
        kind: {name: body for name, body in named.items() if sight.may_load(kind, name, body)}
        for kind, named in bodies.items()
    }


def _validated(bodies: Bodies, known: Mapping[str, tuple[object, Job]]) -> Definitions:
    jobs = {
        name: known[name][1] if name in known and known[name][0] == body else Job.model_validate(body)
        for name, body in bodies.get("jobs", {}).items()
    }
    return Definitions.model_validate(bodies | {"jobs": {}}).model_copy(update={"jobs": jobs})


@router.get("/definitions")
async def definitions(backend: Uses, sight: Sees, kind: str | None = None, pattern: Pattern = None) -> Bodies:
    """By kind and name, with the keys of the YAML format. Keys that have their default are left out."""
    return await asyncio.to_thread(_shown, await read_bodies(backend.pool, _kinds(kind), pattern), sight)


@router.get("/export", response_class=PlainTextResponse)
async def export(
    backend: Uses,
    sight: Sees,
    format: Literal["yaml", "jil", "autosys", "autocal"] = "yaml",
    pattern: Pattern = None,
    kind: str | None = None,
) -> str:
    """Text that loads back. A box brings its members. In JIL, a pattern is over jobs unless `kind` says otherwise."""
    implied = "calendars" if format == "autocal" else "jobs" if format != "yaml" and pattern else None
    bodies = await read_bodies(backend.pool, _kinds(kind or implied), pattern, contents=True)
    known = backend.intake.parsed_jobs() if backend.intake and len(bodies.get("jobs", ())) > _MANY_JOBS else {}

    @collections_put_off()
    def text() -> str:
        is_for_loading = sight.is_limited and sight.rights.somewhere("editor") and not (kind or pattern)
        shown = _shown(_loadable(bodies, sight) if is_for_loading else bodies, sight)
        if pattern and not any(shown.values()):
            for each, named in bodies.items():
                for name in named:
                    sight.require(each, name)
        estate = _validated(shown, known)
        # The jobs are chosen already, and may be the members of a box that is not shown.
        chosen = selected(estate, pattern).model_copy(update={"jobs": estate.jobs})
        if format == "autocal":
            return write_autocal(chosen.calendars)
        return write_yaml(chosen) if format == "yaml" else write_jil(chosen, for_autosys=format == "autosys")

    return await asyncio.to_thread(text)


@router.post("/jil")
async def jil(request: Request, backend: Uses, actor: Caller) -> list[Outcome]:
    """Takes `text`, `dry_run` and `comment`, and answers for each statement. A failure does not stop the rest."""
    try:
        script = Script.model_validate_json(await read_body(request, MAX_FILE_BYTES))
    except ValidationError as error:
        raise NightrunError(in_plain_words(error)) from None
    if (place := script.text.find("\0")) >= 0:
        raise NightrunError(f"line {len(script.text[: place + 1].splitlines())}: holds a NUL character")
    entries, loop = await asyncio.to_thread(entries_of, script.text), asyncio.get_running_loop()

    async def submit(command: Apply | Override, gone: Gone) -> FullReply:
        command = command.model_copy(update={"comment": script.comment or command.comment})
        deadline = datetime.now(UTC) + _EXPIRES_AFTER
        message = actor.submits(uuid.uuid4().hex, command, deadline)
        async with answered_by(deadline, "no answer came in time: see `nightrun audit` for how far the script got"):
            return await backend.relay.ask(message.model_copy(update={"gone": gone}))

    def ask(command: Apply | Override, gone: Gone) -> FullReply:
        return asyncio.run_coroutine_threadsafe(submit(command, gone), loop).result()

    def rehearse(command: Apply | Override, gone: Gone) -> FullReply:
        try:
            check_command(actor.rights, running.estate, command)
            if isinstance(command, Override):
                return FullReply(id="", accepted=True, message="the override is valid")
            now = datetime.now(UTC)
            plan = plan_for(actor.rights, running.estate, running.origins, command, gone, now=now, zone=backend.zone)
        except Refused as refusal:
            return FullReply.refusing("", refusal)
        return FullReply(id="", accepted=not plan.refusal, message=plan.refusal or "", problems=tuple(plan.problems))

    async with backend.change_lock.take():
        estate, origins = backend.intake.in_force() if backend.intake else await read_estate(backend.pool)
        marked, overrides = await read_marked(backend.pool), await read_overrides(backend.pool)
        running = ScriptRun(
            estate, origins, marked, overrides, rehearse if script.dry_run else ask, rehearse, actor.rights
        )
        return await asyncio.to_thread(running.run, entries)
