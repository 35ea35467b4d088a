"""People and programs that give commands. They send an id again until it is answered, and at times after that."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any

from faults import wild
from faults.clock import instant
from faults.estate import LAST_ECHOES, ROUNDS, STORM, Estate, Flow
from faults.fate import Fate
from faults.services import Services
from nightrun.messages.commands import Apply, Command, parse_command
from nightrun.messages.replies import Reply
from nightrun.model.estate import Definitions, Load, Origin
from nightrun_gateway.rules.commands import Submit


@dataclass
class Asked:
    id: str
    command: Command
    sent: float
    times: int = 0
    answered: float = inf
    replies: list[Reply] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return self.command.command

    @property
    def job(self) -> str | None:
        return getattr(self.command, "job", None)

    @property
    def is_accepted(self) -> bool:
        return self.replies[0].accepted


class Operators:
    def __init__(self, fate: Fate, services: Services, estate: Estate) -> None:
        self._fate, self._services, self._estate = fate, services, estate
        self.asked: list[Asked] = []

    async def apply(self, definitions: Definitions) -> Reply:
        origins = {kind: dict.fromkeys(names, Origin(file="/jobs", line=1)) for kind, names in definitions}
        return await self._ask(Apply(load=Load(definitions=definitions, origins=origins)))

    async def work(self) -> None:
        """Returns once every command has its answer."""
        fate = self._fate
        async with asyncio.TaskGroup() as tasks:
            for flow in self._estate.flows:
                tasks.create_task(self._see_through(flow))
            for name in self._estate.due:
                tasks.create_task(self._meddle_with(name))
            tasks.create_task(self._make_rounds(tasks))
            for number in range(3 * ("relay" in self._estate.first.chains)):
                tasks.create_task(self._run_relay(f"r{number}"))
            for name in ("history", "annals"):
                if name in self._estate.jobs:
                    tasks.create_task(self._backfill(name))
            if "vault" in self._estate.first.chains:
                tasks.create_task(self._visit_vaults())
            if self._estate.has_shuttles:
                tasks.create_task(self._send_shuttles())
            if self._estate.has_lists:
                tasks.create_task(self._go_through_lists())
            while fate.now() < STORM:
                await fate.pause(0.01, 1, 3, 6)
                # What a command starts finds its mark in `$MARK`, which shows if it was applied twice.
                marked = {"params": {"MARK": str(fate.getrandbits(48))}}
                match fate.choices(["wild", "change", "order", "errand", "book", "source"], [20, 2, 1, 2, 1.5, 1.5])[0]:
                    case "wild":
                        tasks.create_task(self._ask(wild.a_command(fate)))
                    case "change":
                        tasks.create_task(self.apply(self._estate.a_change()))
                    case "order":
                        tasks.create_task(self._say("order", chain="belt", **marked))
                    case "errand":
                        tasks.create_task(self._say("start", job="errand", **marked))
                    case "book":
                        tasks.create_task(self._book(marked["params"]))
                    case "source":
                        tasks.create_task(self._say("start", job="source"))

    async def clear_the_way(self) -> None:
        """Ends the wild part's schedules, a pause, and any unit's being down."""
        jobs = self._services.deciders["gateway"].state.estate.jobs
        unscheduled = {name: jobs[name].model_copy(update={"schedule": None}) for name in wild.NAMES + wild.STEPS}
        reply = await self.apply(Definitions(jobs=unscheduled))
        assert reply.accepted, reply
        await self._say("resume")
        for unit in ("d1", "d2"):
            await self._say("resource", state="up", unit=unit)
        if self._estate.has_shuttles:
            await asyncio.sleep(max(STORM + LAST_ECHOES - self._fate.now(), 10))
            assert (await self._say("off-hold", job="dock")).accepted

    async def prepare(self) -> None:
        """Before the faults. The hold keeps every shuttle's order from ending."""
        reply = await self.apply(self._estate.first)
        assert reply.accepted, reply
        if self._estate.has_shuttles:
            assert (await self._say("hold", job="dock")).accepted

    async def _send_shuttles(self) -> None:
        fate = self._fate
        while fate.now() < STORM:
            await fate.pause(5, 20)
            await self._say("start", job="curfew")
            if fate.random() < 0.3:
                mark, day = f"o{fate.getrandbits(48)}", fate.choice(["2028-05-06", "2028-05-07", "2028-05-08"])
                assert (await self._say("order", chain="shuttle", order=mark, date=day, params={"MARK": mark})).accepted

    async def _see_through(self, flow: Flow) -> None:
        fate, jobs = self._fate, list(flow.tests)
        await fate.pause(STORM / 2)
        if held := fate.choice([None, fate.choice(jobs[1:])]):
            assert (await self._say("hold", job=held)).accepted
        assert (await self._say("start", job=flow.start)).accepted
        for _ in range(fate.choice([0, 1, 3])):
            await fate.pause(1, 10)
            await self._say("kill", job=fate.choice(jobs))
        if held:
            await fate.pause(40)
            assert (await self._say("off-hold", job=held)).accepted

    async def _backfill(self, name: str) -> None:
        await self._fate.pause(STORM / 3)
        assert (await self._say("backfill", job=name, to="2028-05-07", **{"from": "2028-04-28"})).accepted
        while self._fate.now() < STORM:
            await self._fate.pause(10, 30)
            await self._say("resume-backfill", job=name)

    async def _go_through_lists(self) -> None:
        fate = self._fate
        await fate.pause(STORM / 4)
        assert (await self._say("start", job="sheet")).accepted
        assert (await self._say("order", chain="fan", order="o")).accepted
        while fate.now() < STORM:
            await fate.pause(5, 15)
            await self._say("rerun", job=fate.choice(["sheet", "sheet", *wild.NAMES[::2]]), failed_items=True)
            if fate.random() < 0.2:
                await self._say("kill", job="sheet")

    async def _make_rounds(self, tasks: asyncio.TaskGroup) -> None:
        fate = self._fate
        while fate.now() < STORM:
            await fate.pause(1, 6, 12)
            box, params = fate.choice(ROUNDS), {"MARK": str(fate.getrandbits(48))}
            match fate.choices(["start", "backdate", "kill", "move"], [6, 2, 2, 3])[0]:
                case "start":
                    tasks.create_task(self._say("start", job=box, params=params))
                case "backdate":
                    tasks.create_task(self._say("start", job=box, params=params, date="2028-05-01"))
                case "kill":
                    tasks.create_task(self._say("kill", job=box))
                case "move":
                    tasks.create_task(self.apply(self._estate.a_move()))

    async def _run_relay(self, mark: str) -> None:
        fate, order = self._fate, {"chain": "relay", "order": mark}
        await fate.pause(STORM / 2)
        assert (await self._say("order", **order, params={"MARK": mark})).accepted
        while not (await self._say("confirm-order", **order)).accepted:
            await fate.pause(5)
        for verb in fate.choice([(), ("confirm-order",), ("suspend-order", "resume-order")]):
            await fate.pause(1, 10)
            await self._say(verb, **order)

    async def _visit_vaults(self) -> None:
        """The guard keeps the outer lock until the orders that do without it have ended."""
        await self._fate.pause(STORM / 8)
        assert (await self._say("order", chain="guard", order="g")).accepted
        async with asyncio.TaskGroup() as tasks:
            for mark in ("whole1", "whole2"):
                assert (await self._say("order", chain="vault", order=mark, params={"MARK": mark})).accepted
            for mark in ("part", "part-again"):
                assert (await self._say("order", chain="vault_door", params={"MARK": mark})).accepted
                tasks.create_task(self._resume_until_ended(mark))
        while not (await self._say("confirm-order", chain="guard", order="g")).accepted:
            await self._fate.pause(5)

    async def _resume_until_ended(self, mark: str) -> None:
        while "no unfinished order" not in (await self._say("resume-order", chain="vault", order=mark)).message:
            await self._fate.pause(5, 15)
            if self._fate.is_calm:
                await self._say("resume")  # A wild command may have paused the scheduler.

    async def _meddle_with(self, name: str) -> None:
        """After its time has come, and mostly while a hold keeps it back."""
        fate = self._fate
        if is_held := fate.random() < 0.7:
            await self._say("hold", job=name)
        await asyncio.sleep(max(self._estate.due[name] - fate.now(), 0) + fate.uniform(0.001, fate.choice([0.1, 10])))
        match fate.choice(["keep", "keep", "drop", "ice"]):
            case "ice":
                await self._say("ice", job=name)
            case edit:
                await self.apply(self._estate.an_edit(name, keeps_its_time=edit == "keep"))
        if is_held:
            await self._say("off-hold", job=name)

    async def _book(self, params: dict[str, str]) -> None:
        fate = self._fate
        at = instant(fate.now() + fate.uniform(0, 40)).isoformat()
        reply = await self._say("start", job="booked", at=at, params=params, comment=params["MARK"])
        if reply.accepted and fate.random() < 0.3:
            await fate.pause(30)
            await self._say("cancel", job="booked", run=reply.run)

    async def _say(self, verb: str, **fields: Any) -> Reply:
        return await self._ask(parse_command({"id": "unused", "command": verb} | fields)[1])

    async def _ask(self, command: Command) -> Reply:
        fate = self._fate
        self.asked.append(asked := Asked(f"c{len(self.asked)}", command, fate.now()))
        fate.counts["commands"] += 1
        said = command.model_dump_json(exclude_defaults=True, exclude={"load": {"origins"}})
        fate.note("operator", f"{asked.id}: {asked.verb} {said}")
        async with asyncio.TaskGroup() as tasks:
            if fate.strikes("command repeated", 0.15, "operator"):
                tasks.create_task(self._insist(asked, after=fate.choice([0, 0.01, 1, 20])))
            await self._insist(asked, after=0)
        return asked.replies[0]

    async def _insist(self, asked: Asked, after: float) -> None:
        await asyncio.sleep(after)
        message = Submit(id=asked.id, by="operator", role="admin", command=asked.command)
        while True:
            asked.times += 1
            with suppress(TimeoutError):
                async with asyncio.timeout(8):
                    reply = await self._services.intakes[-1].ask(message)
                asked.replies.append(reply)
                asked.answered = min(asked.answered, self._fate.now())
                said = "; ".join(reply.message.splitlines())
                self._fate.note("operator", f"{asked.id} is {'accepted' if reply.accepted else 'refused'}: {said}")
                return
