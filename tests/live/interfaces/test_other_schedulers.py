"""`import-state` and `bridge`, against the services."""

from datetime import UTC, datetime, timedelta

from live.waiting import until

HEADING = "Job Name  Last Start  Last End  ST/Ex Run/Ntry Pri/Xit\n"


def row(job, start, end, status="SU"):
    """The times are minutes ago."""
    times = (f"{datetime.now(UTC) - timedelta(minutes=ago):%m/%d/%Y %H:%M:%S}" for ago in (start, end))
    return f"{job}  {'  '.join(times)}  {status}  7/1  {int(status != 'SU')}\n"


def test_an_import_is_audited_seeds_the_forecast_and_lets_a_failed_box_be_rerun(nightrun, jobs):
    jobs.apply("""
jobs:
  @box: {type: box}
  @done: {box: @box, command: "@MARK"}
  @bad: {box: @box, command: "@MARK", condition: s(@done)}
  @timed: {command: exit 0, schedule: {cron: "0 * * * *"}}
""")
    rows = [row(jobs.box, 2, 1, "FA"), row(jobs.done, 2, 1.5), row(jobs.bad, 1.5, 1, "FA"), row(jobs.timed, 90, 73)]
    report = jobs.write(HEADING + "".join(rows), "report.txt")
    words = ("import-state", report, "--zone", "UTC")
    assert "admin's token" in nightrun.cli(*words, status=1, NIGHTRUN_TOKEN=nightrun.token("operator"))
    assert "4 jobs (4 changed)" in nightrun.cli(*words)
    assert all(job["start"] and job["end"] for job in nightrun.get("jobs", pattern=jobs.all))
    [audited] = nightrun.sql("SELECT command FROM gateway.commands WHERE reply::text LIKE '%4 jobs (4 changed)%'")
    assert '"jobs": 4' in audited["command"]

    def planned():
        first = nightrun.json("forecast", jobs.timed)[0]
        return datetime.fromisoformat(first["end"]) - datetime.fromisoformat(first["start"])

    until(planned, lambda length: abs(length - timedelta(minutes=17)) < timedelta(seconds=2))
    nightrun.do("rerun", jobs.box, **{"from": jobs.bad})
    nightrun.wait(jobs.box, "SUCCESS")
    assert (jobs.ran(), nightrun.get("notifications", selector=f"job LIKE '{jobs['%']}'")) == (["bad"], [])
    nightrun.do("delete", jobs=[jobs.timed])


def test_a_bridge_follows_definitions_warns_while_its_command_fails_and_recovers(nightrun, jobs):
    def notices():
        return [each["type"] for each in nightrun.get("notifications", selector="job = '^FAR'")]

    options = ("--command", f'cat {jobs.folder}/"$1"', "--zone", "UTC", "--every", "0.2s", "--stale-after", "1s")
    bridge = nightrun.begin("bridge", "FAR", *options, NIGHTRUN_TOKEN=nightrun.token("operator"))
    try:
        jobs.apply("jobs: {@load: {command: '@MARK', condition: s(feed^FAR)}}")
        until(notices)
        assert "exited with status 1" in nightrun.cli("why", jobs.load)
        jobs.write(HEADING + row("feed", 1, 0), "new").rename(jobs.folder / "feed")
        nightrun.wait(jobs.load, "SUCCESS")
        until(notices, lambda seen: sorted(seen[:2]) == ["RECOVERED", "WARNING"])
        nightrun.do("delete", jobs=[jobs.load])
    finally:
        bridge.terminate()
        _, errors = bridge.communicate()
    assert (jobs.ran(), bridge.returncode, b"feed: the command exited" in errors) == (["load"], 0, True)


def test_a_status_on_the_topic_releases_once_also_under_a_new_id(nightrun, jobs):
    jobs.apply("jobs: {@load: {command: '@MARK', condition: e(@feed^TOP) = 4}}")
    result = {"job": jobs.feed, "status": "success", "end": datetime.now(UTC).isoformat(), "exit_code": 4}
    assert nightrun.topics.command("instance-status", instance="TOP", jobs=[result])["accepted"]
    nightrun.wait(jobs.load, "SUCCESS")
    again = nightrun.topics.command("instance-status", instance="TOP", jobs=[result])
    assert (again["message"], nightrun.status(jobs.load), jobs.ran()) == (
        "1 job of TOP: no change",
        "SUCCESS",
        ["load"],
    )
