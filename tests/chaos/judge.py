"""The verdict. It takes the ledger and the answers that the client got, and asks the scheduler nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from chaos.ledger import Line
from chaos.workload import Job, clock_name


def judge(
    lines: Sequence[Line], jobs: Mapping[str, Job], errands: Mapping[str, Sequence[bool]], ticks: range
) -> dict[str, list[str]]:
    """What went wrong, by kind. `errands` has each answer to each id, and `ticks` the times that the clock was due."""
    by_name: defaultdict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_name[line.name].append(line)
    clock = by_name[clock_name(ticks.start)]
    return {
        "lost": [*_lost(by_name, jobs.values()), *_lost_ticks(clock, ticks)],
        "started twice": [*_twice(by_name, jobs.values()), *_extra_ticks(clock, ticks)],
        "out of order": list(_out_of_order(lines, jobs)),
        "lock overlaps": list(_overlaps(lines, jobs)),
        "commands not applied once": list(_misapplied(by_name, errands)),
    }


def _lost(by_name: Mapping[str, list[Line]], jobs: Iterable[Job]) -> Iterator[str]:
    for job in jobs:
        written = {(line.word, line.attempt) for line in by_name[job.name]}
        if missing := {(word, number + 1) for word in ("begin", "end") for number in range(job.tries)} - written:
            yield f"{job.name} lacks {sorted(missing)}"


def _twice(by_name: Mapping[str, list[Line]], jobs: Iterable[Job]) -> Iterator[str]:
    for job in jobs:
        begun = [(line.run, line.attempt) for line in by_name[job.name] if line.word == "begin"]
        runs, attempts = {run for run, _ in begun}, [attempt for _, attempt in begun]
        if len(runs) > 1 or len(set(attempts)) < len(attempts) or max(attempts, default=0) > job.tries:
            yield f"{job.name} began as {begun}"


def _lost_ticks(lines: list[Line], ticks: range) -> Iterator[str]:
    if (ended := sum(line.word == "end" for line in lines)) < len(ticks):
        yield f"the clock ran {ended} times of {len(ticks)}"


def _extra_ticks(lines: list[Line], ticks: range) -> Iterator[str]:
    """After a run too many, every run that has caught up begins before its time."""
    begun = [line for line in lines if line.word == "begin"]
    if early := next((line for due, line in enumerate(begun, ticks.start) if line.at < due), None):
        yield f"the clock is ahead of its schedule at run {early.run}"
    yield from (f"the clock began run {run} again" for run, n in Counter(line.run for line in begun).items() if n > 1)


def _out_of_order(lines: Sequence[Line], jobs: Mapping[str, Job]) -> Iterator[str]:
    ended: set[tuple[str, int]] = set()
    for line in lines:
        if line.word == "end":
            ended.add((line.name, line.attempt))
        elif job := jobs.get(line.name):
            awaited = [(name, jobs[name].tries) for name in job.after]
            awaited += [(job.name, line.attempt - 1)] if line.attempt > 1 else []
            yield from (f"{job.name} began before {each} ended" for each in awaited if each not in ended)


def _overlaps(lines: Sequence[Line], jobs: Mapping[str, Job]) -> Iterator[str]:
    holders: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for line in lines:
        job = jobs.get(line.name)
        for lock in (*job.exclusive, *job.shared) if job else ():
            holders[lock].pop(job.name, None)
            if line.word == "begin":
                is_exclusive = lock in job.exclusive
                if holders[lock] and (is_exclusive or any(holders[lock].values())):
                    yield f"{job.name} took {lock} from {sorted(holders[lock])}"
                holders[lock][job.name] = is_exclusive


def _misapplied(by_name: Mapping[str, list[Line]], errands: Mapping[str, Sequence[bool]]) -> Iterator[str]:
    for command, answers in errands.items():
        written = [line.word for line in by_name[command]]
        if len(set(answers)) != 1 or written != (["begin", "end"] if answers[0] else []):
            yield f"{command} was answered {list(answers)} and wrote {written}"
