from live.waiting import until
from nightrun.formats.load import load_or_refuse

KEEP_TOKEN = "echo $NIGHTRUN_TOKEN > @DIR/token"


def running_token(nightrun, jobs, grants=""):
    jobs.apply(f"""
jobs:
  @holder: {{command: "{KEEP_TOKEN}; @GATE", grants: [{grants}]}}
  @other: {{command: "@MARK"}}
""")
    run = nightrun.do("start", jobs.holder)["run"]
    token = until(lambda: (jobs.folder / "token").exists() and (jobs.folder / "token").read_text().strip())
    return run, token, {"Authorization": f"Bearer {token}"}


def test_a_job_starts_a_child_and_completes_itself(nightrun, jobs):
    jobs.apply("""
jobs:
  @parent:
    completion: external_wait_children
    command: nightrun start @quick --wait && nightrun start @slow && nightrun complete --status SUCCESS && @MARK
  @quick: {command: "@MARK"}
  @slow: {command: "@GATE"}
""")
    run = nightrun.do("start", jobs.parent)["run"]
    assert until(lambda: nightrun.status(jobs.parent), lambda seen: seen in ("WAITING", "FAILURE")) == "WAITING"
    assert jobs.ran() == ["quick", "parent"]
    assert nightrun.get(f"runs/{nightrun.get('jobs', pattern=jobs.slow)[0]['run']}")["parent"] == run
    jobs.open_gate()
    nightrun.wait(jobs.parent, "SUCCESS")


def test_a_token_does_and_reads_nothing_else_and_ends_with_its_run(nightrun, jobs):
    run, token, headers = running_token(nightrun, jobs)
    others = nightrun.do("start", jobs.other, id=jobs.id)["run"]
    load = load_or_refuse([jobs.write("jobs: {@new: {command: exit 0}}", "new.yaml")], []).model_dump(mode="json")
    for fields in ({"command": "hold", "job": jobs.other, "id": jobs.id}, {"command": "apply", "load": load}):
        reply = nightrun.http.post("commands", json=fields, headers=headers).json()
        assert (reply["accepted"], reply["run"], reply["id"]) == (False, None, fields.get("id", reply["id"]))
        assert "token" in reply["message"]
    assert "not granted hold" in nightrun.topics.command("hold", job=jobs.other, token=token)["message"]

    paths = nightrun.get("openapi.json")["paths"]
    reads = [path.removeprefix("/api/v1/") for path in paths if "get" in paths[path] and "health" not in path]
    for path in reads:
        assert nightrun.http.get(path.replace("{number}", str(others)), headers=headers).status_code == 403, path
    assert nightrun.http.get(f"runs/{run}", headers=headers).json()["job"] == jobs.holder

    jobs.open_gate()
    nightrun.wait(jobs.holder, "SUCCESS")
    start = {"command": "start", "job": jobs.other}
    assert nightrun.http.post("commands", json=start, headers=headers).status_code == 401
    assert nightrun.http.get(f"runs/{run}", headers=headers).status_code == 401
    assert "is over" in nightrun.topics.command("start", job=jobs.other, token=token)["message"]


def test_grants_widen_a_token_which_acts_in_its_jobs_name(nightrun, jobs):
    run, token, headers = running_token(nightrun, jobs, "set, order")
    assert nightrun.topics.command("set", name=jobs.G, value="1", token=token)["accepted"]
    [row] = nightrun.sql("SELECT set_by FROM dependencies.globals_view WHERE name = $1", jobs.G)
    assert row["set_by"] == f"{jobs.holder} (run {run})"
    assert nightrun.http.get("orders", headers=headers).status_code == 200


def test_a_job_cannot_publish_its_token_or_its_secret(nightrun, jobs):
    (jobs.folder / "key").write_text("open-sesame-2030")
    jobs.apply("""
jobs:
  @leaky:
    command: |
      sendevent -E SET_GLOBAL -G "LEAK=$NIGHTRUN_TOKEN" 2>&1
      sendevent -E SET_GLOBAL -G "LEAK=$KEY" 2>&1
      nightrun order pay --param P="$KEY" 2>&1
      echo $NIGHTRUN_TOKEN > @DIR/token
    grants: [set, order]
    secrets: {KEY: {file: @DIR/key}}
""")
    nightrun.cli("start", jobs.leaky, "--wait")
    printed, token = nightrun.cli("logs", jobs.leaky), (jobs.folder / "token").read_text().strip()
    assert (printed.count("holds a run's token"), printed.count("secret KEY")) == (1, 2), printed
    for fields in ({"comment": token}, {"id": token}):
        assert not nightrun.http.post("commands", json={"command": "hold", "job": jobs.leaky} | fields).json()[
            "accepted"
        ]
    assert not nightrun.topics.command("hold", job=jobs.leaky, comment=token)["accepted"]
    shown = str([nightrun.get(path) for path in ("audit", "globals", "orders")])
    assert "holds a run's token" in shown
    assert token not in shown
    assert "open-sesame" not in shown
