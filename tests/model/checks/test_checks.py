from datetime import UTC, datetime

import pytest

from nightrun.checks.estate import check_estate
from nightrun.model.estate import MAX_BOX_DEPTH, Definitions, Origin
from nightrun.model.job import Job

NOW = datetime(2027, 3, 1, tzinfo=UTC)


def box(inside=None):
    return Job(type="box", box=inside)


def job(**fields):
    return Job(command="true", **fields)


def check(jobs, loaded=None, *, whole=True):
    """Each problem as (the job at whose place it is, severity, code)."""
    origins = {"jobs": {name: Origin(file=name, line=1) for name in (jobs if loaded is None else loaded)}}
    return [(p.file, p.severity, p.code) for p in check_estate(Definitions(jobs=jobs), origins, whole=whole, now=NOW)]


def tower(height):
    return {f"b{n}": box(f"b{n - 1}" if n else None) for n in reversed(range(height))}


@pytest.mark.parametrize(("whole", "severity"), [(True, "error"), (False, "warning")])
def test_an_undefined_box(whole, severity):
    assert check({"a": job(box="b")}, whole=whole) == [("a", severity, "undefined-box")]


@pytest.mark.parametrize("loaded", ["member", "former"])
def test_a_member_of_a_command_job_is_blamed_on_whichever_was_loaded(loaded):
    assert check({"member": job(box="former"), "former": job()}, [loaded]) == [(loaded, "error", "not-a-box")]


def test_a_cycle_is_reported_once_at_the_box_that_closed_it():
    jobs = {"under": box("a"), "a": box("b"), "b": box("a"), "leaf": job(box="a", condition="s(under)")}
    assert check(jobs, ["under", "b", "leaf"]) == [("b", "error", "box-cycle")]
    assert check({"a": box("a")}) == [("a", "error", "box-cycle")]


def test_nesting_has_a_limit():
    assert check(tower(MAX_BOX_DEPTH) | {"leaf": job(box=f"b{MAX_BOX_DEPTH - 1}")}) == []
    assert check(tower(5000)) == [(f"b{MAX_BOX_DEPTH}", "error", "too-deep")]


def test_moving_a_box_can_take_its_contents_too_deep():
    assert check(tower(MAX_BOX_DEPTH + 1), ["b1"]) == [("b1", "error", "too-deep")]


@pytest.mark.parametrize(
    ("suspect", "code"),
    [
        (job(unsupported=["no"]), "unsupported"),
        (job(condition="s(gone) & d(gone) & s(far^PRD)"), "undefined-job"),
        (Job(type="box", box_success="s(gone)"), "undefined-job"),
        (job(box="b1", condition="s(b0)"), "waits-for-own-box"),
    ],
)
def test_warnings_are_for_loaded_jobs_alone(suspect, code):
    jobs = tower(2) | {"a": suspect}
    assert check(jobs) == [("a", "warning", code)]
    assert check(jobs, ["b0"]) == []


def test_a_job_that_its_reader_refused_is_not_missed():
    assert check({"a": job(box="broken", condition="s(broken)")}, ["a", "broken"]) == []


def test_an_undefined_name_suggests_the_nearest():
    definitions = Definitions(jobs={"extract": job(), "load": job(condition="s(extrct)")})
    (problem,) = check_estate(definitions, {"jobs": {"load": Origin(file="f", line=1)}}, whole=True, now=NOW)
    assert problem.message.endswith("did you mean extract?")
