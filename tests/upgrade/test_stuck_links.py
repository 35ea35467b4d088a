"""The last release sent a message that Kafka refuses for ever. Today's code delivers it, and all that waited."""

from contextlib import suppress

import httpx

from live.installation import Installation
from live.jobs import Jobs
from live.resilience.test_large_messages import name_globals, post_huge_resume
from live.waiting import until

STUCK = "SELECT count(*) FROM {}.outbox WHERE length(lines) > 8 * 1024 * 1024"


def test_a_home_that_is_stuck_recovers(released_python, tmp_path):
    released, today = Installation(tmp_path / "home", released_python), Installation(tmp_path / "home")
    jobs = Jobs(released, tmp_path)
    try:
        released.up()
        name_globals(released, jobs, 86)
        for job in (jobs.large, jobs.small):
            with suppress(httpx.TimeoutException):
                released.http.post("commands", json={"command": "start", "job": job}, timeout=0.5)
        until(lambda: released.status(jobs.small) == "QUE_WAIT")
        with suppress(httpx.TimeoutException):
            post_huge_resume(released, released.connection["token"], timeout=2)
        for service in ("gateway", "dependencies"):
            until(lambda service=service: released.sql(STUCK.format(service))[0]["count"])
            until(lambda service=service: released.log(service, event="envelope_not_sent"))
        released.cli("down")

        today.up()
        today.wait(jobs.small, "SUCCESS")
        today.wait(jobs.large, "SUCCESS")
        assert int(today.cli("logs", jobs.large)) == 86 * 99_000
        today.do("start", jobs.small)
        assert today.sql("SELECT id FROM gateway.commands WHERE reply IS NULL") == []
    finally:
        released.http.close()
        today.http.close()
        today.cli("down")
