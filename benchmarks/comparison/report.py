"""The figures, and how they stand to the targets, as Markdown."""

import operator
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from comparison.plan import Sizes
from comparison.scale import MOST_GROWTH
from comparison.workloads import Figures

Results = dict[str, dict[str, Figures]]
"""By row, and then by system."""

SYSTEMS = {
    "nightrun": "Nightrun",
    "floor": "Bare spawner",
    "skeleton": "Skeleton",
    "dbos": "DBOS",
    "airflow": "Airflow",
}
_RELATIONS = {"at most": operator.le, "at least": operator.ge, "below": operator.lt}
_MOST_APPLY_SECONDS = 60

_FIGURES = (
    ("chain", "gap_ms", "Chain of {chain:,}: median gap between starts, ms"),
    ("chain", "gap_p95_ms", "Chain of {chain:,}: 95th percentile, ms"),
    ("throughput", "jobs_per_second", "{throughput:,} independent jobs: results stored a second"),
    ("wide", "jobs_per_second", "{throughput:,} independent jobs in {wide} slots: results stored a second"),
    ("lock", "gap_ms", "{lock:,} jobs on one lock: median hand-over, ms"),
    ("due", "earliest_ms", "{due:,} due jobs: the earliest start after its second, ms"),
    ("due", "late_ms", "{due:,} due jobs: median, ms"),
    ("due", "late_p99_ms", "{due:,} due jobs: 99th percentile, ms"),
    ("estate", "gap_ms", "Chain of {chain:,} beside {estate:,} jobs, waiters and history: median gap, ms"),
    ("crowd", "idle_mib", "The executor, idle: PSS, MiB"),
    ("crowd", "busy_mib", "The executor, with {crowd:,} jobs running: PSS, MiB"),
    ("idle", "pss_mib", "Idle, all processes: PSS, MiB"),
    ("idle", "cpu_percent", "Idle, all processes: % of one core"),
    ("start", "seconds", "Start on existing data, s"),
)


class Target(NamedTuple):
    title: str
    row: str
    quantity: str
    relation: str
    limit: float
    against: str | tuple[str, str]
    """A peer's same figure, or another row and quantity of Nightrun's."""


_TARGETS = (
    Target("Chain gap, to DBOS's", "chain", "gap_ms", "at most", 1 / 2, "dbos"),
    Target("Chain gap, to Airflow's", "chain", "gap_ms", "at most", 1 / 15, "airflow"),
    Target("Jobs a second, to DBOS's", "throughput", "jobs_per_second", "at least", 2, "dbos"),
    Target("Jobs a second in many slots, to DBOS's", "wide", "jobs_per_second", "at least", 2, "dbos"),
    Target("Jobs a second, to Airflow's", "throughput", "jobs_per_second", "at least", 30, "airflow"),
    Target("Lock hand-over, to DBOS's", "lock", "gap_ms", "at most", 1 / 2, "dbos"),
    Target("Earliest due job, in chain gaps", "due", "earliest_ms", "at least", 0, ("chain", "gap_ms")),
    Target("99 % of due jobs, in chain gaps", "due", "late_p99_ms", "at most", 3, ("chain", "gap_ms")),
    Target("Chain gap in a large estate, to an empty one", "estate", "gap_ms", "at most", 1.5, ("chain", "gap_ms")),
    Target("The executor's memory when busy, to idle", "crowd", "busy_mib", "at most", 2, ("crowd", "idle_mib")),
    Target("Idle memory, to Airflow's", "idle", "pss_mib", "below", 1, "airflow"),
    Target("Idle CPU, to Airflow's", "idle", "cpu_percent", "at most", 1 / 4, "airflow"),
    Target("Start, to Airflow's", "start", "seconds", "at most", 1, "airflow"),
)


def markdown(results: Results, sizes: Sizes) -> str:
    scale = results.get("scale", {}).get("nightrun", {})
    systems = [name for name in SYSTEMS if any(name in row for row in results.values())]
    small, large = f"{sizes.estate // 10:,} jobs", f"{sizes.estate:,} jobs"
    tables = (
        _table(["Workload", *(SYSTEMS[name] for name in systems)], _figures(results, sizes, systems)),
        _table(["Time and peak memory", small, large, "Growth in time", "In memory"], _growth(scale)),
        _table(["Target", "Must be", "Is", "Holds"], [*_verdicts(results), *_scale_verdicts(scale, large)]),
    )
    return "\n\n".join(filter(None, tables))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    if not (rows := list(rows)):
        return ""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def _median(results: Results, system: str, row: str, quantity: str) -> float:
    return statistics.median(results[row][system][quantity])


def _figures(results: Results, sizes: Sizes, systems: list[str]) -> Iterator[list[str]]:
    def cell(system: str, row: str, quantity: str) -> str:
        if system not in results[row]:
            return ""
        jobs = vars(sizes.for_airflow()).get(row)
        fewer = f" ({jobs} jobs)" if system == "airflow" and jobs != vars(sizes).get(row) else ""
        return _number(_median(results, system, row, quantity)) + fewer

    for row, quantity, title in _FIGURES:
        if row in results:
            yield [title.format(**vars(sizes)), *(cell(system, row, quantity) for system in systems)]


def _growth(scale: Figures) -> Iterator[list[str]]:
    for operation in dict.fromkeys(key.partition(":")[0] for key in scale):
        seconds, memory = scale[f"{operation}: seconds"], scale[f"{operation}: mib"]
        cells = (f"{_number(time)} s, {size:,.0f} MiB" for time, size in zip(seconds, memory, strict=True))
        yield [operation, *cells, *(_number(large / small) for small, large in (seconds, memory))]


def _verdict(title: str, relation: str, limit: float, value: float | None) -> list[str]:
    if value is None:
        return [title, f"{relation} {_number(limit)}", "", "not measured"]
    return [
        title,
        f"{relation} {_number(limit)}",
        _number(value),
        "yes" if _RELATIONS[relation](value, limit) else "no",
    ]


def _verdicts(results: Results) -> Iterator[list[str]]:
    for title, row, quantity, relation, limit, against in _TARGETS:
        if row in results:
            other = (against, row, quantity) if isinstance(against, str) else ("nightrun", *against)
            ratio = None
            with suppress(KeyError):
                ratio = _median(results, "nightrun", row, quantity) / _median(results, *other)
            yield _verdict(title, relation, limit, ratio)


def _scale_verdicts(scale: Figures, large: str) -> Iterator[list[str]]:
    if not scale:
        return
    for unit, what in (("seconds", "time"), ("mib", "memory")):
        growth, key = max((after / before, key) for key, (before, after) in scale.items() if key.endswith(unit))
        title = f"Growth in {what} for ten times the jobs, at worst ({key.partition(':')[0]})"
        yield _verdict(title, "at most", MOST_GROWTH, growth)
    yield _verdict(f"`apply` of {large}, s", "at most", _MOST_APPLY_SECONDS, scale["apply: seconds"][-1])
