"""The conditions that a job waits behind."""

import pytest

from nightrun.errors import NotFound
from nightrun_queries.depends import conditions_above


def test_the_conditions_above_a_job_come_nearest_first_each_once_and_no_deeper_than_asked(batch):
    batch.jobs(
        last="condition: 's(left) & d(left) & s(right) & s(feed^PRD) & v(G) = \"1\"'",
        left="condition: s(top)",
        right="condition: s(top) | f(last)",
        top="",
    )

    def above(depth):
        return [(each.job, each.names) for each in conditions_above(batch.world.snapshot(), "last", depth)]

    assert above(100) == [("last", ["left", "right"]), ("left", ["top"]), ("right", ["top", "last"]), ("top", [])]
    assert (above(0), above(1)) == (above(100)[:1], above(100)[:3])
    with pytest.raises(NotFound):
        conditions_above(batch.world.snapshot(), "nobody", 1)
