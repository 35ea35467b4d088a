"""What the teams' rules need from the database, and the ways in that the rules' own tests lack."""

import pytest

from live.waiting import until

ESTATE = """
teams:
  @ours: {application: @app, agents: localhost, channels: @log}
channels:
  @log: {log: {path: heard}}
notify:
  - {when: "job IN ('@member', '@theirs')", to: @log}
jobs:
  @box: {type: box, labels: {application: @app}}
  @member: {box: @box, command: 'nightrun start @child && nightrun start @theirs'}
  @child: {command: 'true', labels: {application: @app}}
  @theirs: {command: exit 1}
"""


@pytest.fixture
def token(nightrun, jobs):
    nightrun.cli("apply", jobs.write(ESTATE))
    yield nightrun.cli("token", "create", jobs.ann, "--role", "Editor", "--team", jobs.ours, "--expires", "1h").strip()
    nightrun.cli("apply", jobs.write("jobs: {@child: {command: 'true'}}"), "--prune")


def test_a_teams_job_and_token_stop_at_what_is_the_teams(nightrun, jobs, token):
    def give(command, **fields):
        return nightrun.http.post(
            "commands", json={"command": command} | fields, headers={"Authorization": f"Bearer {token}"}
        )

    def code(command, **fields):
        return give(command, **fields).json()["code"]

    run = nightrun.do("start", jobs.theirs)["run"]
    nightrun.wait(jobs.theirs, "FAILURE")
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.box, "FAILURE")
    nightrun.wait(jobs.child, "SUCCESS")
    assert f"{jobs.theirs} does not belong to team {jobs.ours}" in nightrun.cli("logs", jobs.member, "--stderr")

    heard = jobs.folder / "heard"
    until(lambda: heard.exists() and jobs.member in heard.read_text())
    assert f"{jobs.theirs}:" not in heard.read_text().replace(f"job {jobs.theirs}", "")

    ids = {row["job"]: row["id"] for row in nightrun.get("notifications")}
    assert (code("ack", ids=[ids[jobs.theirs]]), code("ack", all=True)) == ("forbidden", "ok")
    waiting = {row["job"] for row in nightrun.get("notifications", unacknowledged=True)}
    assert (jobs.theirs in waiting, jobs.member in waiting) == (True, False)

    assert (code("complete", run=run), code("complete", run=2**60)) == ("forbidden", "not_found")
    nightrun.do("defer", at="2099-01-01 00:00", action={"command": "kill", "job": jobs.theirs})
    number = next(row["number"] for row in nightrun.get("deferred") if row["job"] == jobs.theirs)
    assert code("cancel-deferred", number=number) == "forbidden"

    assert code("agent", name=jobs.elsewhere, state="offline") == "forbidden"

    nightrun.sql("UPDATE gateway.tokens SET expires = now() WHERE name = $1", jobs.ann)
    assert give("hold", job=jobs.child).status_code == 401


def test_a_teams_script_is_told_and_audited_by_statement(nightrun, jobs, token):
    inserts = [f"insert_job: {jobs.new}{n}\ncommand: x\n" + f"application: {jobs.app}\n" * (n > 4) for n in range(8)]
    others = [f"update_job: {jobs.theirs}\nbox_name: none\n", f"update_job: {jobs.theirs}\ncommand: y\n"]
    body = {"text": "".join(inserts + others)}
    outcomes = nightrun.http.post("jil", json=body, headers={"Authorization": f"Bearer {token}"}).json()
    assert [each["accepted"] for each in outcomes] == [False] * 5 + [True] * 3 + [False] * 2
    assert all(
        each["message"].startswith(f"job {each['name']} does not belong") for each in outcomes if not each["accepted"]
    )
    refusals = [row for row in nightrun.get("audit", actor=jobs.ann.upper()) if not row["accepted"]]
    assert len(refusals) == 1 + 5 + 1, "the script as a whole, and then each statement that was valid"
    nightrun.do("delete", jobs=[f"{jobs.new}{n}" for n in (5, 6, 7)])
