"""Lets each command id through to the rules once, and brings the answers back to whoever waits."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import structlog

from nightrun.changes.plans import applied
from nightrun.errors import Forbidden, NightrunError
from nightrun.messages.base import Message
from nightrun.messages.commands import Acknowledge, Action, Apply, OnNotifications, Rollback
from nightrun.messages.replies import FullReply, Reply
from nightrun.messages.services import Answer
from nightrun.model.estate import Definitions, Origin, Revision
from nightrun.rights.changes import plan_for
from nightrun.rights.ownership import Ownership, Scope
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.runner import Runner, Written
from nightrun_gateway.intake.known_jobs import KnownJobs, parsed_jobs
from nightrun_gateway.intake.known_loads import Known, KnownLoads
from nightrun_gateway.rules.adoption import foreseen
from nightrun_gateway.rules.commands import Repeat, Submit
from nightrun_gateway.rules.notifications import Raised
from nightrun_gateway.rules.removals import Key
from nightrun_gateway.rules.state import Audited, Gateway, Proposal
from nightrun_queries.notifications import read_latest_id, read_open
from nightrun_queries.revisions import read_past
from nightrun_queries.teams import look_up
from nightrun_simulator.forecaster.client import Forecaster
from nightrun_simulator.forecaster.desk import Desk

log = structlog.get_logger()


class Intake:
    def __init__(self, runner: Runner[Gateway], pool: Pool, forecaster: Forecaster) -> None:
        self._runner, self._pool, self._forecaster = runner, pool, forecaster
        self._one_at_a_time = asyncio.Lock()
        self._waiting: dict[str, list[asyncio.Future[FullReply]]] = {}
        self.loads = KnownLoads()
        runner.after_commit += [self._hand_out, self._write_ahead, self._forget_loads]

    def in_force(self) -> tuple[Definitions, dict[Key, Origin]]:
        """A copy, which a thread may work on. It shares the definitions themselves, as none ever changes."""
        state = self._runner.state
        return applied(state.estate, Revision()), state.origins()

    def parsed_jobs(self) -> KnownJobs:
        return parsed_jobs(self._runner.state)

    def keep_load(self, sender: str, known: Known) -> None:
        self.loads.keep(sender, known, self._runner.state.estate)

    async def take(self, messages: Sequence[Message]) -> dict[str, FullReply]:
        """Returns once the messages are stored, with the replies that repeated ids already had."""
        messages = [
            await self._rehearsed(await self._with_past(each)) if isinstance(each, Submit) else each
            for each in messages
        ]
        # Shielded, or a caller that gives up would free the lock while its ids are not yet in the table.
        return await asyncio.shield(self._take(messages))

    async def _take(self, messages: Sequence[Message]) -> dict[str, FullReply]:
        async with self._one_at_a_time:
            ids = [message.id for message in messages if isinstance(message, Submit)]
            rows = await self._pool.fetch("SELECT id, reply FROM gateway.commands WHERE id = ANY($1)", ids)
            seen = {row["id"] for row in rows}
            answered = {row["id"]: FullReply.model_validate(row["reply"]) for row in rows if row["reply"]}
            new: list[Message] = []
            for message in messages:
                if not isinstance(message, Submit):
                    new.append(message)
                elif message.id in answered:
                    new.append(Repeat(reply=answered[message.id]))
                elif message.id not in seen:
                    seen.add(message.id)
                    new.append(await self._informed(message))
            await self._runner.submit(new)
            return answered

    async def _with_past(self, message: Submit) -> Submit:
        command = message.command
        if not (isinstance(command, Rollback) and message.rights.somewhere("editor")) or message.is_impostor:
            return message
        return message.model_copy(update={"past": await read_past(self._pool, command.revision)})

    async def _rehearsed(self, message: Submit) -> Submit:
        """Only the live state can tell what a dry run would start, or that a run is in its way."""
        command, now, zone = message.command, datetime.now(UTC), self._runner.state.zone
        if not (isinstance(command, Apply | Rollback) and command.dry_run and message.rights.somewhere("editor")):
            return message
        try:
            planning = partial(plan_for, message.rights, *self.in_force(), command, message.gone, now=now, zone=zone)
            plan = await asyncio.to_thread(planning, past=message.past)
        except Forbidden:
            return message
        message = message.model_copy(update={"rehearsed": plan})
        if plan.refusal or not plan.changes:
            return message
        try:
            revision = await asyncio.to_thread(plan.revision.model_dump_json, by_alias=True)
            answer = await self._forecaster.call(Desk.rehearse, revision, message.by)
        except NightrunError as error:
            answer = Answer(reply=Reply(id=message.id, accepted=False, message=f"the dry run failed: {error}"))
        return message.model_copy(update={"rehearsal": answer})

    async def _informed(self, message: Submit) -> Submit:
        command, estate = message.command, self._runner.state.estate
        scope = Scope.of(message.rights, "operator", Ownership(estate.teams, estate.jobs))
        if isinstance(command, OnNotifications):
            return message.model_copy(update={"raised": await _raised_for(self._pool, command, scope)})
        if scope.is_everything or not isinstance(command, Action):
            return message
        return message.model_copy(update={"looked_up": tuple(await look_up(self._pool, command))})

    async def ask(self, message: Submit) -> FullReply:
        answer: asyncio.Future[FullReply] = asyncio.get_running_loop().create_future()
        waiting = self._waiting.setdefault(message.id, [])
        waiting.append(answer)
        try:
            return (await self.take([message])).get(message.id) or await answer
        finally:
            waiting.remove(answer)
            if not waiting:
                del self._waiting[message.id]

    def _write_ahead(self, written: Written) -> None:
        proposals: list[Proposal] = written.get("revisions", [])
        for proposal in proposals:
            if proposal.accepted is not None:
                self._runner.ahead.drop()
            elif proposal.content.is_large:
                self._runner.ahead.begin(foreseen(self._runner.state, proposal))

    def _forget_loads(self, written: Written) -> None:
        if any(proposal.accepted for proposal in written.get("revisions", ())):
            self.loads.forget_changed(self._runner.state.estate)

    def _hand_out(self, written: Written) -> None:
        commands: list[Audited] = written.get("commands", [])
        for command in commands:
            if reply := command.reply:
                verb, job = command.command["command"], command.command.get("job")
                log.info("answered", command=verb, job=job, run=reply.run, by=command.actor, accepted=reply.accepted)
                for answer in self._waiting.get(command.id, ()):
                    if not answer.done():
                        answer.set_result(reply)


async def _raised_for(pool: Pool, command: OnNotifications, scope: Scope) -> Raised:
    if not isinstance(command, Acknowledge):
        return Raised(latest=await read_latest_id(pool))
    found = await read_open(pool, None if command.all else command.ids)
    own = {number: each.is_open for number, each in found.items() if scope.hears_of(each.job, each.chain, each.agent)}
    return Raised(
        unacknowledged=tuple(number for number, is_open in own.items() if is_open),
        unknown=tuple(sorted(set(command.ids) - found.keys())),
        foreign=tuple(number for number in command.ids if number in found and number not in own),
    )
