from datetime import UTC, datetime, timedelta

from nightrun.model.job import Job
from nightrun.model.status import Status
from nightrun.windows.algebra import Windows
from nightrun_queries.graphs.outline import Entry, Outline
from nightrun_queries.timeline import Standing, coming_deadlines, openings, ordered

SINCE = datetime(2030, 6, 3, tzinfo=UTC)
HOUR = timedelta(hours=1)
OUTLINE = Outline(
    [*map(Entry, ("stale", "due", "busy")), Entry("box", None, True), Entry("fine", "box"), Entry("bad", "box")]
)
STANDINGS = {
    "stale": Standing(Status.FAILURE, False, SINCE - HOUR, None),
    "due": Standing(Status.INACTIVE, False, None, SINCE + HOUR),
    "busy": Standing(Status.RUNNING, False, None, None),
    "box": Standing(Status.RUNNING, False, None, None),
    "fine": Standing(Status.SUCCESS, False, SINCE, None),
    "bad": Standing(Status.FAILURE, False, SINCE, None),
}


def job(**keys: object) -> Job:
    return Job.model_validate({"command": "true", **keys})


def test_a_box_goes_by_its_most_urgent_member() -> None:
    assert ordered(OUTLINE, STANDINGS, "", SINCE) == ["box", "fine", "bad", "busy", "due", "stale"]


def test_a_search_keeps_the_boxes_around_a_match_and_the_members_in_it() -> None:
    assert ordered(OUTLINE, STANDINGS, "BAD", SINCE) == ["box", "bad"]
    assert ordered(OUTLINE, STANDINGS, "box", SINCE) == ["box", "fine", "bad"]


def test_deadlines_count_from_the_next_start() -> None:
    timed = job(schedule={"cron": "0 0 * * *"}, warn={"must_start": "1h", "must_complete": {"00:00": "3h"}})
    found = {deadline.kind: deadline.at for deadline in coming_deadlines(timed, SINCE, "UTC")}
    assert found == {"must_start": SINCE + HOUR, "must_complete": SINCE + 3 * HOUR}


def test_a_window_opens_in_the_zone_of_its_job_and_an_undefined_one_never() -> None:
    windows, day = Windows(lambda _: None, {}, "UTC"), (SINCE, SINCE + 24 * HOUR)
    in_paris = job(zone="Europe/Paris", window={"open": {"from": "04:00", "to": "05:00"}})
    assert openings(in_paris, windows, day) == [(SINCE + 2 * HOUR, SINCE + 3 * HOUR)]
    assert openings(job(window="nowhere"), windows, day) == []
    assert openings(job(), windows, day) is None
