"""A deadline at a time of day, on a job with no schedule."""

from datetime import UTC, datetime, timedelta

from live.waiting import until


def test_only_a_success_meets_it_and_the_timeline_agrees(nightrun, jobs):
    at = (datetime.now(UTC) + timedelta(seconds=10)).replace(microsecond=0)
    # The business date began hours ago, whenever this runs.
    keys = f"rollover: '{at - timedelta(hours=6):%H:%M}', warn: {{must_complete: 'at {at:%H:%M:%S}'}}"
    jobs.apply(f"jobs: {{@good: {{command: exit 0, {keys}}}, @bad: {{command: exit 1, {keys}}}}}")
    jobs.apply(f"jobs: {{@dropped: {{command: exit 0, {keys}}}}}")
    jobs.define(dropped="exit 0")
    nightrun.do("start", jobs.good)
    nightrun.do("start", jobs.bad)

    def missed():
        return [n["job"] for n in nightrun.get("notifications") if n["reason"] == "must_complete"]

    def shown(job):
        [lane] = nightrun.get("timeline", search=job)["lanes"]
        return [(datetime.fromisoformat(each["at"]), each["met"] is not None) for each in lane["deadlines"]]

    found = until(missed, lambda found: jobs.bad in found)
    assert {jobs.good, jobs.dropped}.isdisjoint(found)
    assert [shown(job) for job in (jobs.good, jobs.bad, jobs.dropped)] == [[(at, True)], [(at, False)], []]
    for job in (jobs.good, jobs.bad):
        nightrun.do("ice", job)
