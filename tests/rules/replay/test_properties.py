"""Simulated nights replay with no difference, and a planted difference is found, and only it."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from nightrun_cli.autosys.job_report import Event, Summary, lines
from rules.replay.support import autorep, replayed, yaml_of
from rules.support import Batch, daily

NIGHTS = 3
HEAD = "resources: {disk: {amount: 2}}\n"


@dataclass(frozen=True)
class Spec:
    box: str | None = None
    is_box: bool = False
    at: str | None = None
    needs: tuple[str, ...] = ()
    more: tuple[str, ...] = ()

    def __str__(self):
        keys = ["type: box"] * self.is_box + [f"box: {self.box}"] * bool(self.box) + list(self.more)
        keys += [daily(self.at)] if self.at else []
        return ", ".join(keys + [f"condition: '{' & '.join(self.needs)}'"] * bool(self.needs))


@dataclass
class Estate:
    jobs: dict[str, Spec] = field(default_factory=lambda: {"opening": Spec(at="00:30")})
    behaviour: dict[str, list[str]] = field(default_factory=dict)
    held: str | None = None

    def text(self, **changed):
        return yaml_of({name: str(spec) for name, spec in (self.jobs | changed).items()}, HEAD)


def estate_of(random: Random) -> Estate:
    """Each job runs once in a night, between 01:00 and 08:00."""
    estate = Estate()

    def add(box, siblings, depth):
        name, is_box, more = f"job{len(estate.jobs)}", depth < 2 and random.random() < 0.35, []
        before = random.sample(siblings, min(len(siblings), random.randint(0, 2)))
        needs = tuple(f"d({each}{'' if box else ',18.00'})" for each in before)
        has_time = (not box and not needs) or random.random() < 0.2
        if not is_box:
            takes = random.choice(["0s", "1s", "1m", "5m", f"{random.randint(1, 900)}s"])
            estate.behaviour[name] = [takes]
            if random.random() < 0.3:
                more += ["resources: {disk: 1}", f"priority: {random.choice([10, 50])}"]
            if random.random() < 0.2:
                more.append("retry: {tries: 2, delay: 3m}")
                estate.behaviour[name] = [f"{takes} 1", f"{takes} {random.randint(0, 1)}"] * NIGHTS
        at = f"0{random.randint(1, 2)}:{random.choice(['00', '15'])}" if has_time else None
        estate.jobs[name] = Spec(box, is_box, at, needs, tuple(more))
        members = []
        for _ in range(random.randint(1, 4) if is_box else 0):
            members.append(add(name, members, depth + 1))
        return name

    top = []
    for _ in range(random.randint(3, 6)):
        top.append(add(None, top, 0))
    return estate


def nights(folder, estate, text, *, detail):
    batch, reports = Batch(folder), []
    batch.define(text)
    for job, tries in estate.behaviour.items():
        batch.behave(job, *tries)
    for night in range(NIGHTS):
        events = []
        for when, verb, event in (("00:45", "hold", "[JOB_ON_HOLD]"), ("04:00", "off-hold", "[JOB_OFF_HOLD]")):
            if estate.held:
                batch.at(f"+{night} {when}", f"{verb} {estate.held}")
                events.append((estate.held, Event(event, batch.world.now.isoformat())))
        batch.at(f"+{night} 22:00")
        reports.append(autorep(batch.world, detail=detail, events=events))
    return reports, batch.world


@pytest.mark.parametrize("detail", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_simulated_nights_replay_with_no_difference(tmp_path, seed, detail):
    random = Random(seed)
    estate = estate_of(random)
    estate.held = random.choice(list(estate.jobs)[1:]) if detail else None
    reports, world = nights(tmp_path, estate, estate.text(), detail=detail)
    random.shuffle(reports)
    report = replayed(tmp_path, estate.text(), *(reports if seed % 2 else ["$ autorep -J ALL".join(reports)]))
    retries = sum(each.number > 1 for each in world.tries.values())
    assert (report.differences, report.cannot_tell, report.other_results) == ([], [], [])
    assert report.same == report.compared == len(world.runs) + retries * detail


@pytest.mark.parametrize("kind", ["missing", "extra", "early", "late"])
@pytest.mark.parametrize("seed", [*range(11), 17, 135])
def test_a_planted_difference_is_found_and_only_it(tmp_path, seed, kind):
    """One side's definition of one job is changed, which there holds up all that comes after the job."""
    random = Random(seed)
    estate, detail = estate_of(random), seed % 2 == 1
    job = random.choice([name for name, spec in estate.jobs.items() if detail or "retry" not in str(spec)][1:])
    spec = estate.jobs[job]
    if kind in ("early", "late"):
        changed = replace(spec, at="10:00")
    else:
        changed = replace(spec, needs=(*spec.needs, "f(opening)"))
    theirs, ours = estate.text(), estate.text(**{job: changed})
    if kind in ("early", "extra"):
        theirs, ours = ours, theirs
    theirs, ours = (text + f"  closing: {{command: work, {daily('21:00')}}}\n" for text in (theirs, ours))
    report = replayed(tmp_path, ours, *nights(tmp_path, estate, theirs, detail=detail)[0])
    # A member that never runs keeps its box open, so the box does not start on the later nights.
    times = 1 if kind == "extra" and spec.box else NIGHTS
    assert [(each.job, each.kind) for each in report.differences] == [(job, kind)] * times
    assert all(job in each.why for each in report.differences)


@pytest.mark.parametrize("seed", range(20))
def test_each_start_of_a_history_that_follows_no_rule_is_accounted_for(tmp_path, seed):
    random, midnight = Random(seed), datetime(2028, 5, 8, tzinfo=UTC)
    estate, reports, starts = estate_of(random), [], set()
    events = ["STARTJOB", "FORCE_STARTJOB", "KILLJOB"]
    events += [f"JOB_{way}_{mark}" for way in ("ON", "OFF") for mark in ("HOLD", "ICE", "NOEXEC")]

    def moment():
        return midnight + timedelta(days=random.randint(0, 1), minutes=random.randrange(45, 180, 15))

    for _ in range(4):
        rows = []
        for job in random.sample(list(estate.jobs), len(estate.jobs) // 2 + 1):
            start, status = moment(), random.choice(["SUCCESS", "SUCCESS", "FAILURE", "RUNNING", "ON_HOLD", "ON_ICE"])
            end = None if status == "RUNNING" else (start + timedelta(minutes=random.choice([0, 15, 90]))).isoformat()
            acts = [Event(f"[{random.choice(events)}]", moment().isoformat()) for _ in range(random.randint(0, 2))]
            rows.append(Summary(job, status, start.isoformat(), end, 1, random.randint(1, 2), events=acts, zone="UTC"))
            starts.add((job, start))
        reports.append("\n".join(lines(rows)))
    report = replayed(tmp_path, estate.text(), *reports)
    judged = [(each.job, each.theirs) for each in report.differences if each.theirs]
    assert len(set(judged)) == len(judged) and set(judged) <= starts
    assert report.same + len(judged) <= len(starts) <= report.same + len(judged) + report.undecided
