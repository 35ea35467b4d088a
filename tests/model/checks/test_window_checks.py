from datetime import UTC, datetime
from typing import Any

import pytest

from nightrun.changes.plans import plan_change
from nightrun.checks.estate import check_estate
from nightrun.messages.commands import Apply
from nightrun.model.estate import KINDS, Definitions, Load, Origin

WINDOWS = {
    "early": {"open": {"from": "05:00", "to": "07:00"}},
    "late": {"open": {"from": "07:00", "to": "09:00"}},
    "yearly": {"open": {"months": "may", "month_days": 1}},
    "past": {"open": {"dates": "2020-01-01"}},
}
QUEUES = {
    "mornings": {"window": "late"},
    "split": {"providers": {"north": {"window": "late"}, "south": {"window": "early"}}},
}


def problems(job: dict[str, Any], loaded: tuple[str, ...] = KINDS, **windows: Any) -> list[str]:
    jobs = {"job": {"command": "work"} | job, "box": {"type": "box", "queue": "mornings"}}
    estate = Definitions(jobs=jobs, windows=WINDOWS | windows, queues=QUEUES)
    origins = {kind: dict.fromkeys(estate.of_kind(kind), Origin(file=kind, line=1)) for kind in loaded}
    found = check_estate(estate, origins, whole=True, now=datetime(2028, 5, 8, tzinfo=UTC))
    return [f"{problem.file} {problem.severity} {problem.code}" for problem in found]


@pytest.mark.parametrize(
    "job",
    [
        {"window": "past"},
        {"window": {}},
        {"window": "early", "min_open": "3h"},
        {"window": "early", "queue": "mornings"},
        {"window": "early", "box": "box"},
        {"window": "early", "queue": "split", "agent": "north"},
    ],
)
def test_windows_that_never_meet_are_a_warning(job: dict[str, Any]) -> None:
    assert problems(job) == ["jobs warning never-runs"]


@pytest.mark.parametrize(
    "job",
    [
        {"window": "yearly", "queue": "mornings", "min_open": "12h"},
        {"window": "early", "queue": "split"},
        {"window": "early", "queue": "mornings", "zone": "Atlantic/Azores"},
        {"window": "='pa' + 'st'"},
    ],
)
def test_one_common_opening_is_enough(job: dict[str, Any]) -> None:
    assert problems(job) == []


def test_an_edited_window_takes_the_blame_for_a_job_that_was_loaded_before() -> None:
    assert problems({"window": "past"}, ("windows",)) == ["windows warning never-runs"]
    assert problems({"window": "past"}, ("queues",)) == []


def test_undefined_names_and_cycles_are_reported() -> None:
    assert problems({"window": "erly"}) == ["jobs warning undefined-window"]
    assert problems({"window": "a"}, a={"except": "gone"}) == ["windows warning undefined-window"]
    assert problems({"window": "a"}, a={"only": "b"}, b={"include": "a"}) == ["windows error window-cycle"] * 2


@pytest.mark.parametrize(("zone", "codes"), [("UTC", []), ("Asia/Dubai", ["never-runs"])])
def test_apply_judges_in_the_installations_zone(zone: str, codes: list[str]) -> None:
    job = {"command": "work", "queue": "mornings", "window": WINDOWS["late"] | {"zone": "UTC"}}
    load = Load(definitions=Definitions(jobs={"job": job}), origins={"jobs": {"job": Origin(file="f", line=1)}})
    estate, now = Definitions(windows=WINDOWS, queues=QUEUES), datetime(2028, 5, 8, tzinfo=UTC)
    assert [problem.code for problem in plan_change(estate, {}, Apply(load=load), now=now, zone=zone).problems] == codes
