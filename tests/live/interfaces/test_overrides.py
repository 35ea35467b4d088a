"""The API shows a pending override."""

from live.waiting import until


def test_a_job_names_its_overridden_keys(nightrun, jobs):
    jobs.define(load="exit 0")
    assert nightrun.get("job", job=jobs.load)["overridden"] == []
    nightrun.do("override", jobs.load, keys={"command": "echo other"})
    assert until(lambda: nightrun.get("job", job=jobs.load)["overridden"]) == ["command"]
