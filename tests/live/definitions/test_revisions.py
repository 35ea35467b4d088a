import json
import subprocess
import sys
import uuid
from pathlib import Path
from random import Random

import pytest

from nightrun.formats.load import load_or_refuse

HOOK = "channels: {@hook: {webhook: {url: 'https://chat.invalid/%s'}}}"


def latest(nightrun):
    return nightrun.get("revisions")[-1]["revision"]


def stored(nightrun, jobs):
    query = "SELECT name, body::text, origin ->> 'source' AS source FROM gateway.definitions WHERE name LIKE $1"
    rows = nightrun.sql(query, jobs[""] + "%")
    return {row["name"].removeprefix(jobs[""]): (json.loads(row["body"]), row["source"]) for row in rows}


def load_of(jobs, text, file="jobs.yaml"):
    return load_or_refuse([jobs.write(text, file)]).model_dump(mode="json")


@pytest.fixture
def release(nightrun, jobs):
    def apply(source, prune=True, **commands):
        text = json.dumps({"jobs": {f"@{name}": {"command": command} for name, command in commands.items()}})
        nightrun.do("apply", load=load_of(jobs, text, f"{source}.yaml"), source=jobs[source], prune=prune)
        return latest(nightrun)

    return apply


def test_a_release_is_previewed_listed_compared_and_rolled_back(nightrun, jobs, release):
    first = release("pay", a="one", b="two")
    path = jobs.write("jobs: {@a: {command: uno, retry: {tries: 2}}, @c: {command: three}}")
    words = ("apply", path, "--source", jobs.pay, "--prune")
    preview = nightrun.cli(*words, "--dry-run")
    assert f"changed job {jobs.a}\n  - command: one\n  + command: uno\n" in preview
    assert "  - retry.tries: (none)\n  + retry.tries: 2\n" in preview
    nightrun.cli(*words, "--comment", "CHG-7")
    row = nightrun.json("revisions")[-1]
    assert row | {"at": 0} == {"revision": first + 1, "at": 0, "actor": "admin", "source": jobs.pay, "comment": "CHG-7"}
    assert f"removed job {jobs.b}\n  - command: two\n" in nightrun.cli("diff", first)
    backwards = nightrun.get("diff", old=first + 1, new=first)
    assert [(each["name"], each["change"]) for each in backwards] == [
        (jobs.a, "changed"),
        (jobs.b, "added"),
        (jobs.c, "removed"),
    ]
    assert nightrun.do("rollback", revision=first, dry_run=True)["changes"] == backwards
    assert latest(nightrun) == first + 1
    assert f"back to revision {first}" in nightrun.cli("rollback", first)
    assert nightrun.get("diff", old=first) == []
    assert nightrun.get("revisions")[-1]["comment"] == f"rollback to revision {first}"
    assert [(e["command"], e["fields"]["revision"]) for e in nightrun.get("audit", limit=1)] == [("rollback", first)]
    assert nightrun.http.get("diff", params={"old": first + 99}).status_code == 404
    assert "no revision" in nightrun.http.post("commands", json={"command": "rollback", "revision": first + 99}).text


def test_any_revision_of_a_random_history_comes_back_with_its_sources(nightrun, jobs, release):
    random, history = Random(3), {}
    for step in range(14):
        if step % 4 == 3:
            nightrun.do("rollback", revision=(number := random.choice(list(history))))
            assert stored(nightrun, jobs) == history[number]
        elif step % 4 == 2:
            nightrun.do("delete", jobs=[jobs[random.choice(sorted(stored(nightrun, jobs)))]])
        else:
            others = {name: random.choice("xy") for name in random.sample("bcde", 2)}
            release(random.choice(["one", "two"]), prune=False, a=f"step {step}", **others)
        history[latest(nightrun)] = stored(nightrun, jobs)
    for number, definitions in history.items():
        nightrun.do("rollback", revision=number)
        assert stored(nightrun, jobs) == definitions


def test_a_rollback_of_one_source_leaves_the_others(nightrun, jobs, release):
    release("hr", h="old")
    good = release("pay", a="old", gone="old", given="old")
    release("pay", a="new", added="new", given="old")
    release("hr", prune=False, h="new", given="new")
    assert "1 definition that another source" in nightrun.do("rollback", revision=good, source=jobs.pay)["message"]
    old, new = ({"command": "old"}, jobs.pay), ({"command": "new"}, jobs.hr)
    assert stored(nightrun, jobs) == {"a": old, "gone": old, "given": new, "h": new}
    typo = nightrun.http.post("commands", json={"command": "rollback", "revision": good, "source": jobs.pya}).json()
    assert "no definition has the source" in typo["message"]


def test_a_renamed_job_comes_back_with_its_status_and_jil_takes_a_comment(nightrun, jobs, release):
    good = release("pay", a="exit 0")
    nightrun.do("set-status", jobs.a, status="SUCCESS")
    script = f"rename_job: {jobs.a} new_name: {jobs.b}\nrename_job: {jobs.b} new_name: {jobs.c}\n"
    jil = [Path(sys.executable).with_name("jil"), "--comment", "CHG-9"]
    subprocess.run(jil, input=script, text=True, check=True, env={"NIGHTRUN_HOME": str(nightrun.home.path)})
    assert [row["comment"] for row in nightrun.get("revisions")[-2:]] == ["CHG-9", "CHG-9"]
    nightrun.do("rollback", revision=good)
    assert stored(nightrun, jobs) == {"a": ({"command": "exit 0"}, jobs.pay)}
    assert nightrun.status(jobs.a) == "SUCCESS"


def test_only_an_admin_sees_a_secret_in_a_diff_and_nobody_in_a_dry_run(nightrun, jobs):
    jobs.apply(HOOK % "first-key")
    before = latest(nightrun)
    jobs.apply(HOOK % "second-key")
    operator = {"Authorization": f"Bearer {nightrun.token('operator')}"}
    assert "first-key" in nightrun.http.get("diff", params={"old": before}).text
    masked = nightrun.http.get("diff", params={"old": before}, headers=operator).text
    assert "${HIDDEN}" in masked and "-key" not in masked
    dry = {"command": "rollback", "revision": before, "dry_run": True, "id": uuid.uuid4().hex}
    assert "chat.invalid" in nightrun.http.post("commands", json=dry).text
    assert "-key" not in nightrun.http.post("commands", json=dry, headers=operator).text
    assert "chat.invalid" not in str(
        nightrun.sql("SELECT reply::text FROM gateway.replies ORDER BY position DESC LIMIT 5")
    )
    nightrun.do("rollback", revision=before - 1)


def test_a_rollback_says_that_a_hot_folder_will_undo_it(nightrun, jobs, hot):
    jobs.define(other="exit 0")
    before = latest(nightrun)
    hot.put("a.yaml", "jobs: {@a: {command: exit 0}}")
    hot.wait("a")
    problems = nightrun.do("rollback", revision=before, dry_run=True)["problems"]
    assert [(problem["code"], problem["file"]) for problem in problems] == [("will-reload", str(nightrun.live))]


def test_a_teams_editor_lists_compares_and_restores_only_its_own(nightrun, jobs, release):
    empty = release("pay", pay_a="old")
    jobs.apply("teams: {@pay: {jobs: ['@pay_*'], agents: [localhost]}}", "teams.yaml")
    try:
        token = nightrun.http.post("tokens", json={"name": jobs.ann, "role": "editor", "teams": [jobs.pay]}).json()
        ann = {"Authorization": f"Bearer {token['token']}"}
        good = release("hr", hr_a="old")
        both = release("all", prune=False, pay_a="new", pay_b="new", hr_a="new", hr_b="new")
        assert [row["revision"] for row in nightrun.http.get("revisions", headers=ann).json()] == [empty, both]
        seen = nightrun.http.get("diff", params={"old": good}, headers=ann).json()
        assert [change["name"] for change in seen] == [jobs.pay_a, jobs.pay_b]
        reply = nightrun.http.post("commands", json={"command": "rollback", "revision": empty}, headers=ann).json()
        assert "for what this token may change" in reply["message"]
        commands = {name: body.get("command") for name, (body, _) in stored(nightrun, jobs).items()}
        assert commands == {"pay": None, "pay_a": "old", "hr_a": "new", "hr_b": "new"}
    finally:
        nightrun.do("rollback", revision=empty)
