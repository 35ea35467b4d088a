"""Every route and verb of the OpenAPI document, with each role: with no team, inside its team and outside it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from live.two_teams import FAR, GRANTS, two_teams
from live.waiting import PATIENCE, until
from nightrun.formats.load import load_or_refuse
from nightrun_gateway.auth.route_rules import RULES

ROLES = ("viewer", "operator", "editor", "admin")
PAST = "2000-01-01T00:00:00Z"
"""A command that has expired is judged, and then does nothing."""


@dataclass
class Caller:
    role: str
    has_team: bool
    token: str
    run: int | None = None

    def __str__(self):
        return f"{self.role} with {'a' if self.has_team else 'no'} team"

    def has(self, role):
        return ROLES.index("operator" if self.run else self.role) >= ROLES.index(role)


@dataclass
class Case:
    """By default any person may ask, about any team's things, and no job may."""

    query: dict = field(default_factory=dict)
    body: dict | None = None
    number: int | str | None = None
    role: str = "viewer"
    jobs: bool = False
    teams: str = "any"
    """Whose things a team's token may ask about: `any`, `own` or `none`."""
    private: bool = False
    """Whether the answer holds the mark, for somebody who may see it."""
    status: int = 200


def route_cases(t, soon):
    def of(job, **more):
        return {"job": job} | more

    return {
        "GET /agents": [Case(jobs=True)],
        "GET /audit": [
            Case({"limit": 30, "job": t.held}, private=True),
            Case({"limit": 200}),
            Case({"format": "csv", "last": 200}),
        ],
        "GET /backfills": [Case(private=True)],
        "GET /backfills/{number}": [Case(number=t.backfill, teams="own", private=True)],
        "GET /calendar": [Case({"name": name}, teams="own") for name in (t.days, t.timed)],
        "GET /calendars": [Case(private=True)],
        "GET /calendars/uses": [Case()],
        "GET /channels": [Case()],
        "POST /channels/test": [Case(body={"channel": t.log}, role="operator", teams="own")],
        "POST /commands": [Case(body={"command": "hold", "job": t.held, "expires": PAST}, jobs=True)],
        "GET /critical-path": [Case(of(t.due))],
        "GET /deadlines": [Case({"pattern": t.due})],
        "GET /deferred": [Case(jobs=True, private=True)],
        "GET /definitions": [Case({"pattern": f"{t.name}*"}, private=True), Case({"kind": "notify"}, private=True)],
        "GET /diff": [Case({"old": t.revision - 1, "new": t.revision}, private=True)],
        "GET /docs": [Case()],
        "GET /export": [
            Case({"pattern": t.box, "format": "jil"}, teams="own", private=True),
            Case({"kind": "teams"}, private=True),
        ],
        "GET /filters": [Case(private=True)],
        "GET /folders": [Case()],
        "GET /forecast": [Case({"pattern": t.box, "until": soon})],
        "GET /globals": [Case(jobs=True, private=True)],
        "GET /globals/uses": [Case({"search": t.mark}, private=True)],
        "GET /graph": [Case(of(t.waits)), Case({"chain": t.flow}, teams="own", private=True)],
        "GET /graphs": [Case()],
        "GET /grid": [Case({"box": t.box})],
        "GET /health": [Case(jobs=True)],
        "GET /instance/jobs": [Case({"instance": "PRD"}, teams="none")],
        "POST /jil": [Case(body={"text": f"update_job: {t.fails} n_retrys: 1", "dry_run": True}, role="editor")],
        "GET /job": [Case(of(job), private=True) for job in (t.fails, t.held, t.broken)],
        "GET /job/conditions": [Case(of(t.broken), private=True), Case(of(t.waits, depth=5))],
        "GET /job/depends": [Case(of(t.broken), private=True), Case(of(t.waits))],
        "GET /job/history": [Case(of(t.broken), private=True)],
        "GET /job/override": [Case(of(t.timed), teams="own", private=True)],
        "GET /job/results": [Case(of(t.fails))],
        "GET /job/revisions": [Case(of(t.fails), teams="own", private=True)],
        "GET /job/run": [Case(of(t.broken), jobs=True, private=True)],
        "GET /job/run/commands": [Case(of(t.fails), jobs=True, private=True)],
        "GET /job/run/members": [Case(of(t.box, run=t.box_run), jobs=True, private=True)],
        "GET /job/runbook": [Case(of(t.fails), private=True)],
        "GET /job/zones": [Case({"pattern": t.box}, jobs=True)],
        "GET /jobs": [Case({"pattern": f"{t.name}*"}, jobs=True)],
        "GET /locks": [Case()],
        "POST /login": [Case(body={}, jobs=True, status=422)],
        "GET /logs": [Case(of(t.fails, run=t.failed_run, stream="stderr"), teams="own", private=True)],
        "GET /machines": [Case(jobs=True)],
        "GET /metrics": [Case()],
        "GET /notifications": [Case({"limit": 1, "search": t.mark}, private=True)],
        "GET /openapi.json": [Case()],
        "GET /notices": [Case(private=True)],
        "GET /orders": [Case({"limit": 5, "actions": True}, jobs=True, private=True)],
        "GET /orders/{number}": [Case(number=t.order, jobs=True, teams="own", private=True)],
        "GET /pause": [Case()],
        "POST /ping": [Case(jobs=True)],
        "GET /pulse": [Case()],
        "GET /queues": [Case(jobs=True)],
        "GET /report": [Case({"actions": True, "since": t.since}, private=True)],
        "GET /resources": [Case(jobs=True)],
        "GET /revisions": [Case()],
        "GET /runs": [Case({"pattern": t.broken}, jobs=True, private=True)],
        "GET /runs/{number}": [Case(number=t.run, private=True)],
        "POST /sign-in-links": [Case()],
        "GET /sign-on": [Case()],
        "POST /signout": [Case()],
        "GET /timeline": [Case({"search": t.name})],
        "GET /tokens": [Case(role="admin", teams="none")],
        "POST /tokens": [Case(body={"name": "admin", "role": "viewer"}, role="admin", teams="none")],
        "DELETE /tokens/{name}": [Case(number="nobody", role="admin", teams="none")],
        "GET /tonight": [Case({"search": t.name}, private=True)],
        "GET /tonight/deadlines": [Case({"search": t.name})],
        "GET /vitals": [Case()],
        "POST /what-if": [
            Case({"at_once": True}, {"command": "unset", "name": t.rate}, teams="own", private=True),
            Case({"at_once": True}, {"command": "start", "job": t.held}, teams="own", private=True),
        ],
        "GET /whoami": [Case()],
        "GET /why": [Case(of(t.broken), private=True), Case(of(t.box), private=True), Case(of(t.waits))],
        "GET /windows": [Case(private=True)],
    }


def verb_cases(t):
    def own(role="operator", **body):
        return Case(body=body, role=role, teams="own")

    def everyones(role="operator", **body):
        return Case(body=body, role=role, teams="none")

    on_a_job = "start force-start kill cancel abandon hold off-hold ice off-ice noexec off-noexec release"
    return {
        **{verb: own(job=t.held) for verb in on_a_job.split()},
        **{verb: own(chain=t.flow, order="x") for verb in ("order", "suspend-order", "resume-order", "cancel-order")},
        **{verb: own(job=t.held, text="x") for verb in ("comment", "alarm")},
        **{verb: own(job=t.held) for verb in ("resume-backfill", "cancel-backfill")},
        "backfill": own(job=t.held, to="yesterday", **{"from": "yesterday"}),
        "confirm-order": own(chain=t.flow, order="x"),
        **{verb: own(board=t.board, notice="x") for verb in ("post-notice", "delete-notice")},
        "set-status": own(job=t.held, status="SUCCESS"),
        "each": own(verb="ice", jobs=[t.held]),
        "complete": own(job=t.held, status="SUCCESS"),
        "set-priority": own(job=t.held, priority=1),
        "signal": own(job=t.held, signals=["TERM"]),
        "defer": own(at=FAR, action={"command": "kill", "job": t.held}),
        "cancel-deferred": own(number=t.deferred),
        "raise": own(event=t.event),
        "rerun": own(job=t.box, **{"from": t.fails}),
        "set": own(name=t.rate, value="x"),
        "unset": own(name=t.rate),
        "resource": own(state="down", unit=f"{t.drives}/{t.drive}"),
        "agent": own(state="offline", name=t.agent),
        "ack": Case(body={"ids": [t.notification], "expires": None}, role="operator", teams="own"),
        "override": own("editor", job=t.held, keys={"command": "true"}),
        "delete": own("editor", jobs=[t.timed]),
        "apply": own("editor", load=t.load, dry_run=True),
        # A team rolls back only its own part, so no revision is refused to it.
        "rollback": Case(body={"revision": t.latest, "dry_run": True}, role="editor"),
        "pause": everyones(),
        "resume": everyones(),
        "instance-status": everyones(instance="PRD", jobs=[]),
        "subscribe": everyones(name="every-route"),
        "unsubscribe": everyones(name="every-route"),
        "import-state": everyones("admin", dry_run=True),
    }


@pytest.fixture(scope="module")
def teams(nightrun, tmp_path_factory):
    since = datetime.now(UTC).isoformat()
    with two_teams(nightrun, tmp_path_factory.mktemp("teams")) as made:
        for team in (made.pay, made.hr):
            file = made.jobs.write(f"jobs: {{{team.new}: {{command: 'true'}}}}", "new.yaml")
            team.load, team.since = load_or_refuse([file], []).model_dump(mode="json"), since
            team.revision = nightrun.get("job/revisions", job=team.fails)[-1]["number"]
            team.latest = nightrun.get("revisions")[-1]["revision"]
            team.failed_run = nightrun.get("jobs", pattern=team.fails)[0]["run"]
            until(lambda team=team: nightrun.get("tonight/deadlines", job=team.due)["deadlines"])
        yield made


@pytest.fixture(scope="module")
def callers(nightrun, teams):
    found = [Caller(role, False, nightrun.token(role)) for role in ROLES]
    # An admin manages tokens and teams, so a team can have none.
    refused = nightrun.http.post("tokens", json={"name": "boss", "role": "admin", "teams": [teams.pay.name]}).json()
    assert not refused["accepted"]
    found += [Caller(role, True, nightrun.token(role, teams=(teams.pay.name,))) for role in ROLES[:-1]]
    for job, has_team in ((teams.jobs.keeper, False), (teams.pay.keeper, True)):
        found.append(Caller("job", has_team, *teams.token_of_job(job)))
    return found


def walk(callers, teams, faults_of):
    """Each caller asks about the team `hr`. Those who have a team, which is `pay`, ask about that as well."""
    pairs = [(each, team) for each in callers for team in (teams.hr, teams.pay)[: 1 + each.has_team]]
    with ThreadPoolExecutor(6) as pool:
        faults = [fault for found in pool.map(lambda pair: list(faults_of(*pair)), pairs) for fault in found]
    assert not faults, "\n".join(faults)


def may(caller, case, is_inside):
    is_within = not caller.has_team or case.teams == "any" or (case.teams == "own" and is_inside)
    return caller.has(case.role) and is_within


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def is_forbidden(response):
    is_reply = response.status_code == 200 and response.text.startswith('{"id":')
    return response.status_code == 403 or (is_reply and response.json()["code"] == "forbidden")


def test_every_route_has_a_rule_and_keeps_to_it(nightrun, teams, callers):
    paths = nightrun.get("openapi.json")["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    assert set(routes) <= RULES.keys()
    soon = (datetime.now(UTC) + timedelta(minutes=10)).isoformat()

    def faults_of(caller, team):
        cases = route_cases(team, soon)
        assert cases.keys() == {route.replace("/api/v1", "") for route in routes}
        for route, case in ((route, case) for route, some in cases.items() for case in some):
            method, path = route.split()
            path = path.format(number=case.number, name=case.number)
            got = nightrun.http.request(method, path, params=case.query, json=case.body, headers=bearing(caller.token))
            is_allowed = may(caller, case, team is teams.pay) and (case.jobs or not caller.run)
            if route == "POST /commands":
                is_allowed = caller.has("operator") and (not caller.has_team or team is teams.pay)
            sees = is_allowed and (not caller.has_team or team is teams.pay)
            for fault, is_there in {
                "is refused" if is_allowed else "is let in": is_forbidden(got) == is_allowed,
                "fails": got.status_code not in (case.status, 403),
                "reads the other team's": caller.has_team and teams.hr.mark in got.text,
                "lacks what it may read": case.private and sees and team.mark not in got.text,
                "reads a password": "private-password" in got.text and not caller.has("editor"),
            }.items():
                if is_there:
                    near = max(got.text.find(teams.hr.mark) - 150, 0)
                    yield f"{caller} {fault}: {route} {case.query}: {got.status_code} {got.text[near:][:250]}"

    walk(callers, teams, faults_of)


def test_every_verb_has_a_rule_and_keeps_to_it(nightrun, teams, callers):
    document = nightrun.get("openapi.json")
    body = document["paths"]["/api/v1/commands"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    shapes = (document["components"]["schemas"][each["$ref"].rpartition("/")[2]] for each in body["oneOf"])
    named = (shape["properties"]["command"] for shape in shapes)
    verbs = {verb for each in named for verb in each.get("enum") or [each["const"]]}

    def faults_of(caller, team):
        cases = verb_cases(team)
        assert cases.keys() == verbs
        for verb, case in cases.items():
            fields = {"command": verb, "expires": PAST} | case.body
            got = nightrun.http.post("commands", json=fields, headers=bearing(caller.token))
            is_allowed = may(caller, case, team is teams.pay) and (not caller.run or verb in (*GRANTS, "start"))
            is_leak = caller.has_team and teams.hr.mark in got.text
            if got.status_code != 200 or is_forbidden(got) == is_allowed or is_leak:
                yield f"{caller}, {verb} for {team.name}: {got.text[:250]}"

    walk(callers, teams, faults_of)


def test_a_job_reads_its_own_run(nightrun, callers):
    for caller in (each for each in callers if each.run):
        assert nightrun.http.get(f"runs/{caller.run}", headers=bearing(caller.token)).json()["status"] == "RUNNING"


def test_a_team_sees_what_it_waits_for_and_is_offered_only_what_it_may_do(nightrun, teams):
    pay, hr, headers = teams.pay, teams.hr, bearing(nightrun.token("operator", teams=(teams.pay.name,)))

    def get(path, **query):
        return nightrun.http.get(path, params=query, headers=headers).raise_for_status().json()

    reasons = get("why", job=pay.waits)["reasons"]
    assert f"{hr.held} is on hold; only team {hr.name} sees more" in [each["message"] for each in reasons]
    assert [each["cure"] for each in reasons if each["cure"]] == []
    assert get("why", job=pay.held)["root"]["cure"] == f"nightrun off-hold {pay.held}"
    theirs = get("job", job=hr.held)
    assert (theirs["status"], theirs["box"], theirs["actions"], theirs["definition"]) == ("ON_HOLD", hr.box, [], {})
    assert "off-hold" in get("job", job=pay.held)["actions"]
    assert {row["job"].startswith(pay.name) for row in get("tonight", mine=True)["jobs"]} == {True}
    # The other team's are the newest, so a filter after the paging would leave nothing.
    assert [row["job"] for row in get("notifications", limit=1, search="private")] == [pay.fails]
    assert [row["job"] for row in get("audit", limit=1, actor="admin", job=f"{teams.jobs['']}*_fails")] == [pay.fails]
    assert get("globals/uses", search=hr.mark)["total"] == 0
    assert nightrun.http.head("job", params={"job": hr.held}, headers=headers).status_code == 200


def test_an_editors_export_applies_again_with_nothing_lost(nightrun, teams, tmp_path):
    headers = bearing(nightrun.token("editor", teams=(teams.pay.name,)))
    (file := tmp_path / "export.yaml").write_text(nightrun.http.get("export", headers=headers).text)
    assert (file.read_text().count("pay-private-password"), teams.hr.mark in file.read_text()) == (2, False)
    load = load_or_refuse([file], []).model_dump(mode="json")
    reply = nightrun.http.post("commands", json={"command": "apply", "load": load, "dry_run": True}, headers=headers)
    assert reply.json()["accepted"], reply.text
    assert [each for each in reply.json()["changes"] if each["kind"] != "notify"] == []


def test_the_command_lines_work_for_a_team(nightrun, teams):
    pay, hr = teams.pay, teams.hr
    script = f"""
        autorep -J {teams.jobs[""]}%_fails -q; autorep -J {hr.box} -d; job_depends -c -J {hr.broken}
        autosyslog -J {hr.fails} -t O; nightrun report; nightrun export {hr.box}
        nightrun status {hr.stuck}; nightrun why {pay.waits}; nightrun logs {hr.stuck}
    """
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "NIGHTRUN_URL": nightrun.connection["url"],
        "NIGHTRUN_TOKEN": nightrun.token("viewer", teams=(pay.name,)),
    }
    done = subprocess.run(["sh", "-c", script], env=variables, capture_output=True, text=True, timeout=PATIENCE)
    assert f"insert_job: {pay.fails}" in done.stdout
    assert "Jobs that are not your team's are left out: 1" in done.stdout
    assert "Condition: (not your team's)" in done.stdout
    assert f"{hr.held} is on hold; only team {hr.name} sees more" in done.stdout
    assert hr.mark not in done.stdout + done.stderr
    refusals = [line.partition("job ")[2] for line in done.stderr.splitlines()]
    whose = f"belongs to team {hr.name}, and not to team {pay.name}"
    assert refusals == [f"{job} {whose}" for job in (hr.fails, hr.box, hr.stuck)]
