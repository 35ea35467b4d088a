import httpx


def test_statements_change_the_live_definitions_and_an_export_loads_back(nightrun, jobs):
    script = jobs.write(
        "insert_job: @box job_type: b\ninsert_job: @a box_name: @box\ncommand: echo usual\n"
        "update_job: @missing command: x\noverride_job: @a command: echo once\n",
        "script.jil",
    ).read_text()
    nightrun.http.post("jil", json={"text": script, "dry_run": True}).raise_for_status()
    assert nightrun.get("definitions", kind="jobs", pattern=jobs.all) == {"jobs": {}}
    outcomes = nightrun.http.post("jil", json={"text": script}).json()
    assert [each["accepted"] for each in outcomes] == [True, True, False, True]
    [rename] = nightrun.http.post("jil", json={"text": f"rename_job: {jobs.a} new_name: {jobs.b}"}).json()
    assert "cancel it first" in rename["message"]
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.box, "SUCCESS")
    assert nightrun.cli("logs", jobs.a) == "once\n"
    assert [row["job"] for row in nightrun.get("jobs", pattern=jobs.box, contents=True)] == [jobs.box, jobs.a]
    for form in ("jil", "yaml"):
        text = nightrun.cli("export", jobs.box, "--format", form)
        assert "echo usual" in text
        assert nightrun.json("apply", jobs.write(text, f"back.{form}"), "--dry-run")["changes"] == []

    operator = {"Authorization": f"Bearer {nightrun.token('operator')}"}
    assert nightrun.http.post("jil", json={"text": script}, headers=operator).status_code == httpx.codes.FORBIDDEN
    override = {"command": "override", "job": jobs.a, "keys": {"command": "echo mine"}}
    assert "only an admin" in nightrun.http.post("commands", json=override, headers=operator).json()["message"]
