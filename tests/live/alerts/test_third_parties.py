import json

from channels.third_parties import KEY, third_parties
from live.waiting import until

ESTATE = """
jobs:
  @flaky: {command: "echo private >&2; test -e @DIR/mended"}
channels:
  @slack: {slack: "URL/slack/${APP_VERSION}"}
  @teams: {teams: "URL/teams"}
  @pager: {pagerduty: {key: KEY, url: "URL/pagerduty"}}
notify:
  - {when: "job = '@flaky'", to: [@slack, @teams, @pager]}
"""


def test_alerts_and_trials_reach_each_service_and_leave_no_incident_open(nightrun, jobs):
    with third_parties(has_rates=True) as parties:
        path = jobs.write(ESTATE)
        path.write_text(path.read_text().replace("URL", parties.url).replace("KEY", KEY))
        nightrun.cli("apply", path)
        assert nightrun.cli("channels", "test", jobs.pager) == f"The channel {jobs.pager} took the trial.\n"
        assert ([json.loads(body)["event_action"] for body in parties.taken], parties.open) == (
            ["trigger", "resolve"],
            {},
        )
        parties.answers = [(404, "no_service")]
        assert "failed: HTTP 404: no_service" in nightrun.cli("channels", "test", jobs.slack, status=1)
        assert nightrun.http.post("channels/test", json={"channel": jobs.slack}).json()["delivered"]
        assert nightrun.http.post("channels/test", json={"channel": jobs.nothing}).status_code == 404
        trail = [entry for entry in nightrun.get("audit", limit=10) if entry["command"] == "test-channel"]
        assert [entry["fields"]["channel"] for entry in trail[:3]] == [jobs.slack, jobs.slack, jobs.pager]
        assert nightrun.get("notifications", selector="reason = 'test'") == []
        assert nightrun.sql("SELECT FROM notifier.timers WHERE name LIKE 'nightrun-trial-%'") == []

        parties.forget()
        nightrun.do("start", jobs.flaky)
        until(lambda: parties.open)
        (jobs.folder / "mended").touch()
        nightrun.do("start", jobs.flaky)
        until(lambda: len(parties.taken) == 6)
        assert (parties.open, parties.refused, b"private" in b"".join(parties.taken)) == ({}, [], False)
        nightrun.cli("apply", jobs.write("jobs: {@flaky: {command: exit 0}}"), "--prune")
