"""A night's definitions. Its wild part takes any command; what its orderly part must do follows from exit codes."""

from dataclasses import dataclass
from random import Random
from typing import Any

from faults import wild
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from nightrun.model.times.schedule import Schedule

AGENTS = ["localhost", "north"]
STORM = 150
"""Seconds of faults and commands. Every window is open from then on."""
SEATS, READERS, QUEUE_LIMIT = 3, 2, 2
STEPS = ["step0", "step1", "step2"]
ROUNDS, INNER, MEMBERS = ["east", "west"], "east_wing", ["m0", "m1", "m2"]
TICKS = [60, 120]
LAPS = 2
SAILINGS = 4
LAST_ECHOES = 65
"""Seconds after the faults in which frozen instances wake, and late records still come."""
ITEMS, AT_ONCE = list("abcdef"), 2

Spans = list[tuple[int, int]]


@dataclass
class Flow:
    """Jobs that are started once, by their box or their first job."""

    start: str
    tests: dict[str, tuple[str, list[tuple[str, str]]]]
    """Each job's condition: `&` or `|`, and the kind and job of each test."""


class Estate:
    def __init__(self, random: Random, *, with_lists: bool = False, with_shuttles: bool = False) -> None:
        self._random, self.has_lists, self.has_shuttles = random, with_lists, with_shuttles
        self.boxes = [name for name in wild.NAMES[:4] if random.random() < (0.8 if name == wild.NAMES[0] else 0.3)]
        self.versions: list[Job] = []
        """Every definition of a job that runs a command. Its processes find the index in `$VERSION`."""
        self.spans: dict[str, list[Spans]] = {"a": [], "b": []}
        """Every version of each window."""
        self.flows: list[Flow] = []
        base = wild.an_estate(random, self.boxes)
        self.jobs = {name: self._wilder(job) for name, job in base.jobs.items()}
        for name in ("x", "y", "z"):
            self._add_flow(name)
        self.jobs |= {name: self._orderly(tasks=random.choice([1, 2])) for name in STEPS}
        self.jobs["errand"] = self._orderly()
        self.jobs["tick"] = self._orderly(schedule={"cron": "1,2 0 * * *", "missed": "all"})
        self.jobs["history"] = self._orderly(schedule={"cron": "1,2 0 * * 1-5", "missed": "all"})
        self._add_rounds()
        self._add_starts()
        self.first = Definitions(
            jobs=self.jobs,
            chains=base.chains | {"belt": {"steps": {name: {"job": name} for name in STEPS}}},
            locks=base.locks | {"rates": {"max_shared": READERS}},
            resources=base.resources | {"seats": {"amount": SEATS}},
            queues={"q": {"limit": 1, "window": random.choice([None, "b"])}, "line": {"limit": QUEUE_LIMIT}},
            windows={name: self._a_window(name) for name in self.spans},
        )

    def add_relays(self) -> None:
        """Whatever their jobs do, their orders come to an end."""
        self.jobs |= {name: self._placed({"command": "work"}) for name in ("lap", "carry")}
        relay = {
            "nap": {"sleep": "3s"},
            "ask": {"prompt": "$MARK"},
            "send": {"order": {"chain": "leg", "params": {"MARK": "$MARK"}}},
            "loop": {"cycle": {"repeat": {"pause": 2, "limit": LAPS}}, "otherwise": "tell"},
            "lap": {"job": "lap", "on_error": "catch", "error": "back"},
            "back": {"again": "loop"},
            "tell": {"post": "baton"},
        }
        leg = {"wait": {"expect": "baton"}, "carry": {"job": "carry"}, "eat": {"consume": "wait"}}
        more = {
            "jobs": self.jobs,
            "chains": self.first.chains | {"relay": {"steps": relay}, "leg": {"steps": leg}},
            "boards": {"baton": {"post_id": "$MARK", "expect_id": "$MARK"}},
        }
        self.first = Definitions(**dict(self.first) | more)

    def add_vaults(self) -> None:
        """`vault_door` sends `vault` an order that begins inside it, and has to do without the outer lock."""
        self.jobs |= {
            name: self._placed({"command": "work", "tasks": 4}) for name in ("teller", "cashier", "audit", "mop")
        }
        steps: dict[str, dict[str, Any]] = {
            "outer": {"locks": {"strongroom": "all"}},
            "both": {"fork": ["teller-turn", "cashier-turn"], "within": "outer", "next": "count"},
            "count": {"attempt": {}, "within": "outer"},
            "audit": {"job": "audit", "within": "outer", "next": "redo", "on_error": "catch", "error": "redo"},
            "redo": {"when": "$MARK matches '.*again' && tryCount == 1", "tries_of": "count", "otherwise": "mop"},
            "back": {"again": "count"},
            "mop": {"job": "mop", "next": "done", "on_error": "catch", "error": "done"},
            "done": {},
        }
        for job in ("teller", "cashier"):
            steps[f"{job}-turn"] = {"locks": {"till": "all"}, "within": "outer"}
            steps[job] = {"job": job, "within": f"{job}-turn", "last": True, "on_error": "catch"}
        inside = {"chain": "vault", "id": "$MARK", "params": {"MARK": "$MARK"}, "step": "both", "stop_at": "mop"}
        inside |= {"halt_at": "audit", "without_locks": "outer", "after_retry": {"attempt": "count"}}
        guard = {"take": {"locks": {"strongroom": "all"}}, "keep": {"prompt": "'Open?'", "within": "take"}}
        chains = {"vault": steps, "vault_door": {"send": {"order": inside}}, "guard": guard}
        more = {
            "jobs": self.jobs,
            "chains": self.first.chains | {name: {"steps": each} for name, each in chains.items()},
            "locks": self.first.locks | {"strongroom": {}, "till": {}},
        }
        self.first = Definitions(**dict(self.first) | more)

    def add_lists(self) -> None:
        """A job and a step that go through a list. Some wild jobs have one too."""
        for_each = {"in": "ALL", "as": "ITEM", "parallel": AT_ONCE}
        self.jobs["sheet"] = self._orderly(for_each=for_each, params={"ALL": ITEMS})
        self.jobs["blade"] = self._placed({"command": "work", "tasks": len(ITEMS)})
        steps = {"split": {"fork": ["blade"], "for_each": for_each, "last": True}, "blade": {"job": "blade"}}
        chains = self.first.chains | {"fan": {"steps": steps, "params": {"ALL": ITEMS}}}
        self.first = Definitions(**dict(self.first) | {"jobs": self.jobs, "chains": chains})

    def add_shuttles(self) -> None:
        """Orders that overlap, skip steps and send others at exit codes, and a job that its window's closing ends."""

        def sends(kind: str, code: int) -> list[dict[str, Any]]:
            return [{"exit_codes": code, "chain": "wake", "id": f"{kind}-${{ORDER_ID}}-", "copy_params": True}]

        self.sailings = sorted(self._random.sample(range(20, STORM), SAILINGS))
        self.jobs["ferry"] = self._orderly(tasks=2, on_exit=sends("good", 0))
        self.jobs |= {name: self._orderly() for name in ("monday", "sunday", "dock", "ripple")}
        self.jobs["curfew"] = self._orderly(window="a", kill_at_close=True, command="dawdle")
        steps = {
            "ferry": {"job": "ferry", "on_exit": sends("bad", 1), "on_error": "catch", "error": "monday"},
            "monday": {"job": "monday", "only_on": [{"days": "mon"}], "on_error": "catch", "error": "sunday"},
            "sunday": {"job": "sunday", "only_on": [{"days": "sun"}], "on_error": "catch", "error": "dock"},
            "dock": {"job": "dock"},
        }
        schedule = {"times": {"at": list(map(_time_of_day, self.sailings))}, "missed": "all"}
        more = {
            "jobs": self.jobs,
            "chains": self.first.chains | {"shuttle": {"steps": steps}, "wake": {"steps": {"r": {"job": "ripple"}}}},
            "orders": {"shuttle,s": {"schedule": schedule, "overlap": True, "params": {"MARK": "s"}}},
        }
        self.first = Definitions(**dict(self.first) | more)

    def add_annals(self) -> None:
        """A box to backfill, which an ordinary run would leave open if its first member failed."""
        self.jobs["annals"] = Job(type="box", schedule={"cron": "2 0 * * 1-5"})
        self.jobs["volume"] = Job(type="box", box="annals")
        self.jobs["draft"] = self._orderly(box="volume")
        self.jobs["bind"] = self._orderly(box=self._random.choice(["annals", "volume"]), condition="s(draft)")
        self.first = Definitions(**dict(self.first) | {"jobs": self.jobs})

    def a_change(self) -> Definitions:
        if self._random.random() < 0.3:
            return Definitions(windows={"b": self._a_window("b")})
        name = self._random.choice(wild.NAMES)
        return Definitions(jobs={name: self._wilder(wild.a_job(self._random, name, self.boxes))})

    def a_move(self) -> Definitions:
        name = self._random.choice(MEMBERS)
        box = self._random.choice([*ROUNDS, INNER])
        return Definitions(jobs={name: self.jobs[name].model_copy(update={"box": box})})

    def an_edit(self, name: str, *, keeps_its_time: bool) -> Definitions:
        times = [_time_of_day(self.due[name])] * keeps_its_time + [f"12:{self._random.randrange(60):02}"]
        schedule = Schedule(times={"at": times}, description=str(self._random.random()))
        return Definitions(jobs={name: self.jobs[name].model_copy(update={"schedule": schedule})})

    def _add_rounds(self) -> None:
        """Boxes that are started again and again, killed, and run for earlier dates, while their members move."""
        for box in ROUNDS:
            self.jobs[box] = Job(type="box", alarm_if_success=True)
        self.jobs[INNER] = Job(type="box", box=ROUNDS[0])
        for name in MEMBERS:
            self.jobs[name] = self._placed({"command": "work", "box": self._random.choice([*ROUNDS, INNER])})
        self.jobs["after"] = self._placed({"command": "work", "condition": f"s({ROUNDS[0]})"})

    def _add_starts(self) -> None:
        """Jobs whose starts come by a time, a booking or a guarded condition, and meet edits and holds."""
        self.due = {f"due{number}": self._random.randrange(10, STORM - 20) for number in range(3)}
        for name, at in self.due.items():
            self.jobs[name] = self._orderly(schedule={"times": {"at": _time_of_day(at)}})
        self.jobs["booked"] = self._placed({"command": "work"})
        self.jobs["source"] = self._placed({"command": "work"})
        self.jobs["guarded"] = self._placed({"command": "work", "condition": "s(source) & n(errand)"})

    def _a_window(self, name: str) -> dict[str, Any]:
        edges = [*sorted(self._random.sample(range(STORM), 8)), STORM, 23 * 3600]
        spans = list(zip(edges[::2], edges[1::2], strict=True))
        self.spans[name].append(spans)
        return {"open": [{"from": _time_of_day(opens), "to": _time_of_day(closes)} for opens, closes in spans]}

    def _add_flow(self, name: str) -> None:
        random, names = self._random, [f"{name}{number}" for number in range(4)]
        box = name if random.random() < 0.5 else None
        if box:
            self.jobs[box] = Job(type="box")
        self.flows.append(flow := Flow(box or names[0], {}))
        for place, job in enumerate(names):
            # Outside a box, each side of a `|` would start the job.
            join = random.choice("&|") if box else "&"
            tests = [
                (random.choice("sssdf"), other)
                for other in random.sample(names[:place], min(place, random.choice([1, 2])))
            ]
            flow.tests[job] = join, tests
            self.jobs[job] = self._orderly(
                box=box, condition=f" {join} ".join(f"{kind}({other})" for kind, other in tests) or None
            )

    def _orderly(self, **keys: Any) -> Job:
        random = self._random
        sometimes = {
            "retry": (
                0.4,
                {"tries": random.choice([2, 3]), "delay": random.choice([0, 4]), "requeue": random.random() < 0.5},
            ),
            "resources": (0.4, {"seats": random.randint(1, SEATS)}),
            "window": (0.25, random.choice("ab")),
            "queue": (0.5, "line"),
            "priority": (0.3, random.randint(1, 100)),
            random.choice(["locks", "shared_locks"]): (0.6, [random.choice(["db", "rates"])]),
        }
        chosen = {key: value for key, (odds, value) in sometimes.items() if random.random() < odds}
        return self._placed({"command": "work"} | chosen | keys)

    def _wilder(self, job: Job) -> Job:
        random, keys = self._random, job.model_dump(mode="json", exclude_defaults=True)
        if random.random() < 0.25:
            overdue = random.choice(["reschedule", "overdue", "cancel", "hold"])
            keys |= {"window": random.choice("ab"), "overdue": overdue, "min_open": random.choice(["0s", "10s"])}
        if self.has_lists and not job.is_box and random.random() < 0.5:
            for_each = {"in": "ALL", "as": "ITEM", "parallel": AT_ONCE}
            keys |= {"for_each": for_each, "params": {"ALL": ITEMS[: random.choice([0, 1, 3, 3])]}}
        if self.has_shuttles and not job.is_box and random.random() < 0.5:
            keys["kill_at_close"] = "window" in keys and "for_each" not in keys
            keys["on_exit"] = [{"exit_codes": random.choice(["0", "1-255"]), "chain": "wake"}]
        return Job.model_validate(keys) if job.is_box else self._placed(keys)

    def _placed(self, keys: dict[str, Any]) -> Job:
        agents = self._random.choice([AGENTS, AGENTS, AGENTS[:1], AGENTS[1:]])
        self.versions.append(Job.model_validate(keys | {"agents": agents, "env": {"VERSION": str(len(self.versions))}}))
        return self.versions[-1]


def _time_of_day(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
