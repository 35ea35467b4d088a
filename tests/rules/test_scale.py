"""Work is counted in lines executed, so these tests do not depend on the speed of the machine."""

from pathlib import Path

import pytest

from rules.support import Batch
from rules.work import lines_executed


def lines_for_each_job(folder: Path, shape: str, size: int) -> float:
    batch, names = Batch(folder), [f"job{number}" for number in range(size)]
    if shape == "chain":
        batch.jobs(top="", **{b: f"condition: s({a})" for a, b in zip(["top", *names], names, strict=False)})
    else:
        batch.jobs(top="type: box", **dict.fromkeys(names, "box: top"))
    if shape == "waiters":
        batch.define("agents: {localhost: {slots: 1}}")
    for name in names if shape == "failures" else ():
        batch.behave(name, "1m 1")

    def play() -> None:
        batch.do("start top")
        for name in names[1:] if shape == "waiters" else ():
            batch.do(f"hold {name}", f"off-hold {name}", "set DAY=mon")
        batch.at("23:00")

    lines = lines_executed(play)
    assert batch.ends(names[-1])
    return lines / size


@pytest.mark.parametrize("shape", ["box", "chain", "waiters", "failures"])
def test_the_work_for_a_job_does_not_grow_with_the_estate(tmp_path: Path, shape: str) -> None:
    lines_for_each_job(tmp_path, shape, 3)  # Models are built on first use, which is no work for a job.
    assert lines_for_each_job(tmp_path, shape, 300) < 1.02 * lines_for_each_job(tmp_path, shape, 30)


@pytest.mark.parametrize("verb", ["delete_job", "delete_box"])
def test_the_work_for_a_deletion_does_not_grow_with_their_number(tmp_path: Path, verb: str) -> None:
    def lines_for_each(size: int) -> float:
        batch, numbers = Batch(tmp_path), range(size)
        batch.jobs(**{f"box{n}": "type: box" for n in numbers}, **{f"job{n}": f"box: box{n}" for n in numbers})
        lines = lines_executed(lambda: batch.define("".join(f"{verb}: box{n}\n" for n in numbers)))
        assert len(batch.world.night.jobs) == (size if verb == "delete_job" else 0)
        return lines / size

    lines_for_each(3)
    assert lines_for_each(200) < 1.02 * lines_for_each(20)
