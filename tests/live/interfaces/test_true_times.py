"""A job's line shows the times of the run that its status is about, and no others."""

from live.waiting import until

DAILY = "schedule: {cron: ['0 0 1 1 *']}"


def lines(nightrun, job):
    """As each report gives it."""
    return [nightrun.get("jobs", pattern=job)[0], nightrun.get("job", job=job)]


def test_a_member_that_waits_for_its_turn_shows_nothing_of_its_last_run(nightrun, jobs):
    jobs.apply(
        "jobs: {'@box': {type: box}, '@first': {box: '@box', command: '@GATE'},"
        " '@second': {box: '@box', command: exit 0, condition: s(@first)}}"
    )
    nightrun.do("force-start", jobs.second)
    nightrun.wait(jobs.second, "SUCCESS")
    assert all(line["start"] and line["end"] for line in lines(nightrun, jobs.second))
    nightrun.do("start", jobs.box)
    for line in lines(nightrun, jobs.second):
        assert line["status"] == "ACTIVATED"
        assert [line[key] for key in ("run", "start", "end", "exit_code", "date")] == [None] * 5
    assert all(line["start"] and not line["end"] for line in lines(nightrun, jobs.box))
    jobs.open_gate()
    nightrun.wait(jobs.box, "SUCCESS")
    assert all(line["start"] and line["end"] for line in lines(nightrun, jobs.box))


def test_a_status_that_was_set_has_no_duration(nightrun, jobs):
    jobs.define(bad="exit 1")
    nightrun.do("start", jobs.bad)
    nightrun.wait(jobs.bad, "FAILURE")
    assert all(line["start"] for line in lines(nightrun, jobs.bad))
    nightrun.do("set-status", jobs.bad, status="SUCCESS")
    assert [(line["start"], bool(line["end"])) for line in lines(nightrun, jobs.bad)] == [(None, True)] * 2


def test_nothing_on_ice_has_a_next_start(nightrun, jobs):
    jobs.apply(f"jobs: {{'@box': {{type: box, {DAILY}}}, '@in': {{box: '@box', command: exit 0, {DAILY}}}}}")

    def starts():
        return [bool(line["next_start"]) for job in (jobs.box, jobs["in"]) for line in lines(nightrun, job)]

    until(lambda: all(starts()))
    nightrun.do("ice", jobs.box)
    assert not any(starts())
    nightrun.do("off-ice", jobs["in"])
    assert not any(starts())
    nightrun.do("off-ice", jobs.box)
    assert all(starts())


def test_a_start_that_waits_for_an_earlier_dates_run_is_shown(nightrun, jobs):
    estate = (
        "jobs: {{'@box': {{type: box, {}}}, '@first': {{box: '@box', command: exit 1}},"
        " '@second': {{box: '@box', command: exit 0, condition: s(@first)}}}}"
    ).format
    jobs.apply(estate(""))
    nightrun.do("start", jobs.box, date="2020-01-06")
    nightrun.wait(jobs.first, "FAILURE")
    jobs.apply(estate("schedule: {times: {every: 1s}}"))
    until(lambda: all(line["delayed_start"] for line in lines(nightrun, jobs.box)))
    assert "waits for the run for 2020-01-06" in nightrun.cli("status", jobs.box)
    nightrun.do("hold", jobs.first)
    jobs.apply(estate(""))
    nightrun.do("kill", jobs.box)
