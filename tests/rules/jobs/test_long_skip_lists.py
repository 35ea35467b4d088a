"""The work of `resume --skip` with plain names does not grow as names times jobs."""

from rules.support import Batch
from rules.work import lines_executed


def lines_to_resume(folder, size):
    batch, names = Batch(folder), [f"job{number}" for number in range(size)]
    batch.jobs(**dict.fromkeys(names, "condition: v(GO) = yes"), other="condition: v(GO) = yes")
    batch.do("pause", "set GO=yes")
    lines = lines_executed(lambda: batch.do("resume " + " ".join(f"--skip {name}" for name in names)))
    batch.at("01:00")
    assert batch.starts("other")
    assert not any(batch.starts(name) for name in names)
    return lines


def test_each_name_costs_the_same_in_a_long_list(tmp_path):
    assert lines_to_resume(tmp_path, 400) < 4.2 * lines_to_resume(tmp_path, 100)
