"""Playing again only what a change can reach gives what playing everything gives."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from nightrun.messages.base import Heard, Unheard
from nightrun.messages.commands import Apply
from nightrun.model.estate import Definitions, Load, Origin
from nightrun_locks.rules.queueing import pools
from nightrun_simulator.forecast import parts, ripples, what_if
from nightrun_simulator.forecast.outlook import settled
from nightrun_simulator.forecast.replay import replay
from rules.simulator.foresight import Foresight
from rules.support import Batch, daily, parse

SEEDS = range(40)
TOPS = 9
VERBS = ["hold", "off-hold", "ice", "off-ice", "noexec", "off-noexec", "start", "force-start", "kill", "cancel"]


@pytest.fixture(autouse=True)
def small_parts(request, monkeypatch):
    """These estates are so small that rows of jobs would leave few parts. A third of the seeds keep them."""
    if getattr(request.node, "callspec", None) is None or request.node.callspec.params["seed"] % 3:
        monkeypatch.setattr(parts, "_SHORT_ROW", 0)


def a_job(random, earlier, lengths, box=None, is_box=False):
    """It names only earlier jobs, so that no estate runs for ever."""
    tests = [
        f"{random.choice('sssssssdddfn')}({name}{random.choice(['', '', '', ',0', ',1'])})"
        for name in random.sample(earlier, min(len(earlier), random.choice([1, 1, 2])))
    ]
    tests += ['v(G) = "1"'] * (random.random() < 0.1)
    times = f"{random.choice([0, 0, 20])} {random.choice(['1', '1', '2', '1,3'])} * * *"
    sometimes = {
        "condition": (0.6, random.choice([" & ", " & ", " | "]).join(tests) or None),
        "schedule": (0.05 if box else 0.55, {"cron": times}),
        "warn": (0.3, {random.choice(["must_start", "must_complete"]): random.choice(["01:30", "03:00", "06:00"])}),
        "terminate_after": (0.04, "25m"),
        "priority": (0.3, random.choice([10, 90])),
        "window": (0.06, "late"),
    }
    if is_box:
        sometimes |= {"box_success": (0.1, f"s({random.choice(earlier)})" if earlier else None), "queue": (0.1, "q")}
    else:
        sometimes |= {
            "locks": (0.12, [random.choice(["db", "ledger"])]),
            "shared_locks": (0.08, ["files"]),
            "resources": (0.1, {random.choice(["tape", "tape", "paper"]): 1}),
            random.choice(["agent"] * 4 + ["agents"]): (0.5, random.choice("abc")),
            "stop_on_error": (0.05, True),
            "hold_on_run": (0.02, True),
            "retry": (0.2, {"tries": 2, "delay": "7m"}),
            "expected_duration": (1, random.choice(lengths)),
        }
    job = {key: value for key, (odds, value) in sometimes.items() if value and random.random() < odds}
    if "agents" in job:
        job["agents"] = ["c", "d"]
    return job | ({"type": "box"} if is_box else {"command": "work"}) | ({"box": box} if box else {})


def an_estate(random):
    """In half of them, many things happen in the same instant."""
    lengths = random.choice([[600, 1200], range(200, 3000)])
    jobs = {}
    for top in (f"t{number}" for number in range(TOPS)):
        is_box, outside = random.random() < 0.5, list(jobs)
        jobs[top] = a_job(random, outside, lengths, is_box=is_box)
        for member in (f"{top}_{number}" for number in range(random.randint(1, 3) * is_box)):
            named = [name for name in jobs if name.startswith(f"{top}_")] or outside * (random.random() < 0.3)
            jobs[member] = a_job(random, named, lengths, box=top)
    return Definitions(
        jobs=jobs | {"step": {"command": "work", "locks": ["db"], "expected_duration": 500}},
        chains={"flow": {"steps": {"only": {"job": "step"}}}},
        agents={name: {"slots": random.choice([1, 2, 50, 50])} for name in "abcd"},
        locks={"db": {}, "ledger": {}, "files": {"max_shared": 2}},
        queues={"q": {"limit": 1}},
        resources={"tape": {"units": ["d1", "d2"]}, "paper": {"amount": 4, "kind": "depletable"}},
        windows={"late": {"open": {"from": "02:30", "to": "05:00"}}},
    )


def a_command(random, names):
    job = random.choice(names)
    others = ["set G=1", "set G=0", "order flow", "resource down d1", "resource up d1", f"start {job} --at 02:10"]
    others += ["agent offline a", "agent online a", f"set-status {job} SUCCESS", f"rerun {job[:2]} --from {job}"]
    return parse(random.choice([*(f"{verb} {job}" for verb in VERBS), *others]))


def apply(world, estate):
    origins = {kind: dict.fromkeys(names, Origin(file="/jobs", line=1)) for kind, names in estate}
    return world.perform(Apply(load=Load(definitions=estate, origins=origins)))


def a_night(random, folder):
    """Yields after each thing that happens to it. Processes seldom take their usual time, and some fail."""
    batch, estate = Batch(folder), an_estate(random)
    world, names = batch.world, list(estate.jobs)
    assert (reply := apply(world, estate)).accepted, reply.message
    for name, job in estate.jobs.items():
        usual = job.expected_duration.total_seconds() if job.expected_duration else 0
        batch.behave(name, *(f"{usual * random.choice([1, 1, 0.5, 2])} {random.choice([0] * 7 + [1])}" for _ in "123"))
    foresight = Foresight(batch)
    batch.at("00:50")
    for _ in range(12):
        yield batch, foresight
        world.advance_to(world.now + timedelta(minutes=random.choice([0, 0, 3, 10, 25])))
        if (chance := random.random()) < 0.7:
            world.perform(a_command(random, names))
        elif chance < 0.8:
            world.tell("locks", random.choice([Heard, Unheard])(agent="b"))
        elif chance < 0.9:
            name = random.choice(names[:-1])
            edited = a_job(
                random,
                [each for each in names[: names.index(name)] if each[:2] != name[:2]],
                [900],
                estate.jobs[name].box,
                estate.jobs[name].is_box,
            )
            apply(world, Definitions(jobs={name: edited}))


def told(foresight, forecast):
    goals = sorted(goal[:4] for plan in forecast.plans.values() for goal in plan.goals if goal.met_at)
    unmet = sorted(goal[:3] for plan in forecast.plans.values() for goal in plan.goals if not goal.met_at)
    return foresight.runs(forecast=forecast), goals, unmet


@pytest.mark.parametrize("seed", SEEDS)
def test_the_standing_forecast_equals_a_whole_one_after_every_change(tmp_path, seed):
    for step, (_, foresight) in enumerate(a_night(Random(seed), tmp_path)):
        assert told(foresight, foresight.refresh()) == told(foresight, foresight.whole()), step


@pytest.mark.parametrize("seed", SEEDS[6:12])
def test_so_it_does_where_runs_are_placed_in_large_pools(tmp_path, monkeypatch, seed):
    def in_a_pool(random, *more, plain=a_job, **keys):
        job = plain(random, *more, **keys)
        if "command" in job and "agent" not in job:
            job["agents"] = random.choice([list("abc"), list("bcd"), list("abcd"), list("cd")])
        return job

    monkeypatch.setattr(pools, "LARGE", 3)
    monkeypatch.setitem(globals(), "a_job", in_a_pool)
    for step, (_, foresight) in enumerate(a_night(Random(seed), tmp_path)):
        assert told(foresight, foresight.refresh()) == told(foresight, foresight.whole()), step


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_what_if_on_the_parts_that_it_reaches_equals_one_on_all(tmp_path, seed):
    random = Random(-seed)
    for step, (batch, foresight) in enumerate(a_night(Random(seed), tmp_path)):
        if step % 2:
            action = a_command(random, list(batch.world.night.jobs))
            assert foresight.what_if(action) == foresight.what_if(action, whole=True), step


@pytest.fixture
def small_tries(monkeypatch):
    """What-ifs take one step at a time. It lists the parts that each has played in the end."""
    monkeypatch.setattr(ripples, "_FIRST_TRY", 1)
    monkeypatch.setattr(ripples, "_GROWTH", 1)
    monkeypatch.setattr(ripples, "_WORTH_TRYING", 1)
    played = []

    def contrast(*arguments):
        played.append(set((found := ripples.contrast(*arguments)).with_it))
        return found

    monkeypatch.setattr(what_if, "contrast", contrast)
    return played


def a_long_estate(random, batch):
    """It is applied. Conditions lead from the first job to nearly all."""
    jobs = {}
    for number in range(30):
        job = a_job(random, list(jobs)[-3:], [600, 1200, 1700])
        either = " | ".join(f"s({name})" for name in list(jobs)[-2:])
        jobs[f"t{number}"] = job | ({"condition": either} if number and "condition" not in job else {})
    estate = an_estate(random).model_copy(update={"jobs": Definitions(jobs=jobs).jobs, "chains": {}})
    assert (reply := apply(batch.world, estate)).accepted, reply.message
    return estate


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_what_if_that_stops_where_it_makes_no_difference_equals_one_on_all(tmp_path, small_tries, seed):
    random, batch = Random(seed), Batch(tmp_path)
    estate = a_long_estate(random, batch)
    foresight = Foresight(batch)
    for at in ("00:30", "01:45"):
        batch.at(at)
        action = f"{random.choice(['hold', 'ice', 'noexec', 'force-start'])} {random.choice(list(estate.jobs)[:12])}"
        assert foresight.what_if(action) == foresight.what_if(action, whole=True), at


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_blockers_that_are_cleared_only_as_far_as_that_matters_give_the_same_paths(tmp_path, monkeypatch, seed):
    random, batch = Random(seed), Batch(tmp_path)
    estate = a_long_estate(random, batch)
    held = random.sample(list(estate.jobs)[:10], 2)
    batch.do(*(f"hold {job}" for job in held))
    found = []
    for worth_trying in (1, 10**6):
        monkeypatch.setattr(ripples, "_FIRST_TRY", 1)
        monkeypatch.setattr(ripples, "_WORTH_TRYING", worth_trying)
        foresight = Foresight(batch)
        found.append((foresight.deadlines(), [foresight.critical_path(job) for job in (*held, "t11")]))
    assert found[0] == found[1]


def test_a_what_if_plays_as_far_as_the_action_makes_a_difference(batch, small_tries):
    row = {f"j{number}": f"condition: s(j{number - 1})" for number in range(1, 10)}
    batch.jobs(j0=daily("01:00"), **row | {"j4": "condition: s(j3) | s(j0), " + daily("05:00")})
    assert Foresight(batch).what_if("hold j1").blocked == ("j1", "j2", "j3")
    assert small_tries[0].isdisjoint({"j0", "j7", "j8", "j9"})


def test_a_what_if_beyond_the_forecast_plays_both_days_however_large_they_are(batch, monkeypatch):
    monkeypatch.setattr(what_if, "FEW_RIVALS", 0)
    batch.jobs(feed=daily("01:00"), load="condition: s(feed)")
    foresight, until = Foresight(batch), batch.world.now + timedelta(days=3)
    first = what_if.at_once(foresight.outlook(), forecast := foresight.refresh(), parse("hold feed"), "ops")
    far = replace(forecast, plans={}, until=until)
    answer = what_if.look_ahead(settled(foresight.outlook()), far, far.parts.members, first, until)
    assert (answer.blocked, answer.until, answer.approximate) == (("feed", "load"), until, False)


def test_many_changes_in_those_nights_are_played_in_part(tmp_path):
    shares = []
    for seed in SEEDS[:5]:
        for _, foresight in a_night(Random(seed), tmp_path):
            shares.append(len(foresight.played) / len(foresight.refresh().plans))
    assert sum(0 < share < 1 for share in shares) > len(shares) / 3


def test_a_change_is_played_downstream_and_among_rivals_and_nowhere_else(batch):
    jobs = {
        "feed": daily("01:00"),
        "load": "condition: s(feed), locks: [db], expected_duration: 1h",
        "rival": f"locks: [db], {daily('01:30')}",
        "later": f"locks: [db], {daily('05:00')}",
        "report": "condition: s(load) & s(apart)",
        "apart": daily("01:00"),
    }
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(**jobs)
    foresight = Foresight(batch)
    foresight.refresh()
    assert foresight.played == set(jobs)
    foresight.refresh()
    assert foresight.played == set()
    batch.do("hold load")
    foresight.refresh()
    assert foresight.played == {"load", "rival", "report"}


def test_with_too_many_rivals_a_what_if_keeps_each_jobs_wait_and_says_that_it_is_rough(batch, monkeypatch):
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(
        rival=f"locks: [db], expected_duration: 1h, {daily('01:00')}",
        feed=f"expected_duration: 10m, {daily('01:00')}",
        load="condition: s(feed), locks: [db], expected_duration: 1h",
        extra="condition: s(feed), expected_duration: 3h",
        report="condition: s(load) & s(extra), warn: {must_complete: '03:30'}",
    )
    foresight = Foresight(batch)
    for at, action in (
        ("00:30", "hold load"),
        ("00:40", "noexec feed"),
        ("01:20", "hold load"),
        ("01:30", "hold report"),
    ):
        batch.at(at)
        monkeypatch.setattr(what_if, "FEW_RIVALS", 100)
        exact = foresight.what_if(action, hours=12)
        monkeypatch.setattr(what_if, "FEW_RIVALS", 0)
        rough = foresight.what_if(action, hours=12)
        assert (exact.approximate, rough.approximate) == (False, action != "hold report")
        assert (rough.blocked, rough.missed, rough.saved) == (exact.blocked, exact.missed, exact.saved)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_rough_play_of_what_has_not_changed_gives_the_same_times(tmp_path, seed):
    """Where each job runs once. Its waits are then those of its own plan."""
    random, batch = Random(seed), Batch(tmp_path)
    batch.define("locks: {db: {}}\nagents: {localhost: {slots: 3}}", file="site")
    jobs = {}
    for number in range(20):
        when = f"condition: s({random.choice(list(jobs))})" if number > 7 else daily(f"01:{number:02}")
        lock = ", locks: [db]" * (random.random() < 0.3)
        jobs[f"j{number}"] = f"{when}, expected_duration: {random.randrange(300, 1500)}{lock}"
    batch.jobs(**jobs)
    for _ in range(2):
        foresight = Foresight(batch)
        forecast = replace(foresight.refresh(), until=batch.world.now + timedelta(hours=12))
        forecast = forecast.with_plans(replay(settled(foresight.outlook()), forecast, jobs))
        rough = replay(settled(foresight.outlook()), forecast, ["j5", "j6"], most_rivals=0)
        assert rough["j5"].is_rough
        assert foresight.runs(12, forecast=forecast.with_plans(rough)) == foresight.runs(12, forecast=forecast)
        batch.world.advance_to(batch.world.now + timedelta(minutes=66))


def test_a_skip_in_another_part_calls_a_deadline_off_in_a_partial_play_too(batch):
    batch.define("calendars: {off: {dates: [2028-05-08]}}", file="calendars")
    batch.jobs(
        feed=daily("01:00"),
        load="condition: s(feed), skip_on: off",
        post="condition: s(load)",
        report="condition: s(post), warn: {must_complete: '06:00'}",
    )
    foresight = Foresight(batch)
    foresight.refresh()
    batch.do("hold report")
    partial = told(foresight, foresight.refresh())
    assert foresight.played == {"report"}
    assert partial == told(foresight, foresight.whole())
    assert [at for _, _, at in partial[2] if at.day == 8] == []
