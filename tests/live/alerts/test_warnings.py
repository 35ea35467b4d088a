"""Warnings about real processes."""

from live.waiting import until


def warnings(nightrun, job):
    return [(row["reason"], row["message"]) for row in nightrun.get("notifications") if row["job"] == job]


def test_a_long_run_warns_once_while_it_runs_although_the_notifier_is_killed(nightrun, jobs):
    jobs.apply("jobs: {'@slow': {command: '@GATE', warn: {longer_than: 3}}}")
    nightrun.do("start", jobs.slow)
    nightrun.kill("notifier")
    assert until(lambda: warnings(nightrun, jobs.slow)) == [("longer_than", "Job runs longer than 3s")]
    assert nightrun.status(jobs.slow) == "RUNNING"
    jobs.open_gate()
    nightrun.wait(jobs.slow, "SUCCESS")

    jobs.apply("jobs: {'@later': {command: exit 1}}", "more.yaml")
    nightrun.do("start", jobs.later)
    until(lambda: warnings(nightrun, jobs.later))
    assert len(warnings(nightrun, jobs.slow)) == 1


def test_output_on_standard_error_warns_wherever_it_goes(nightrun, jobs):
    jobs.apply(
        "defaults: {warn: {stderr: true}}\n"
        "jobs:\n"
        "  '@quiet': {command: echo fine}\n"
        "  '@spooled': {command: 'echo oops >&2', condition: s(@quiet)}\n"
        "  '@filed': {command: 'echo oh >&2', stderr: '@DIR/errors', condition: s(@spooled)}\n"
    )
    nightrun.do("start", jobs.quiet)
    assert until(lambda: warnings(nightrun, jobs.filed)) == [("stderr", "Job wrote 3 bytes to standard error")]
    assert warnings(nightrun, jobs.spooled) == [("stderr", "Job wrote 5 bytes to standard error")]
    assert warnings(nightrun, jobs.quiet) == []
