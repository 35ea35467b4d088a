from hypothesis import given
from hypothesis import strategies as st

from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around, zone_of

NAMES = "abcde"
BOXES = st.builds(
    Job,
    type=st.just("box"),
    box=st.none() | st.sampled_from(NAMES),
    zone=st.sampled_from([None, "Asia/Tokyo", "Europe/Paris"]),
)


@given(st.dictionaries(st.sampled_from(NAMES), BOXES), BOXES)
def test_the_walk_follows_each_box_once_however_faulty_the_estate(jobs, job):
    around = boxes_around(job, jobs.get)
    path = [job, *around.values()]
    assert list(around) == [each.box for each in path[:-1]]
    assert path[-1].box not in jobs or path[-1].box in around
    assert zone_of(job, jobs.get) == next((each.zone for each in path if each.zone), None)
