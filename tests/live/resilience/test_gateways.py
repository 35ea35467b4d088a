import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from live.waiting import PATIENCE, until
from nightrun.formats.load import load_or_refuse


@pytest.fixture(scope="module")
def second(nightrun):
    """A client of a further gateway, which stands by."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = nightrun.home.service_environment("gateway") | {"NIGHTRUN_PORT": str(port)}
    with nightrun.home.log_file("second-gateway").open("ab") as log:
        gateway = nightrun.begin("serve", "gateway", stdout=log, stderr=log, **variables)
    url, headers = f"http://127.0.0.1:{port}/api/v1", nightrun.http.headers
    try:
        until(lambda: nightrun.log("second-gateway", event="standing_by"))
        with httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False) as client:
            yield client
    finally:
        gateway.terminate()
        gateway.wait()
        until(lambda: "gateway" in nightrun.pids())
        nightrun.do("set", name="PROBE", value="1")


def apply_of(jobs, text):
    return {"command": "apply", "load": load_or_refuse([jobs.write(text)], []).model_dump(mode="json")}


def test_a_further_gateway_takes_commands_and_gives_logs(nightrun, jobs, second):
    applied = second.post("commands", json=apply_of(jobs, "jobs: {@load: {command: @MARK; echo hello}}")).json()
    assert [change["name"] for change in applied["changes"]] == [jobs.load]
    start = {"id": jobs.once, "command": "force-start", "job": jobs.load}
    first = second.post("commands", json=start).json()
    nightrun.wait(jobs.load, "SUCCESS")
    assert second.post("commands", json=start).json() == first == nightrun.http.post("commands", json=start).json()
    assert jobs.ran() == ["load"]
    assert second.get("logs", params={"job": jobs.load}).text == "hello\n"
    assert nightrun.sql("SELECT FROM gateway.relayed") == []


def test_tokens_and_sessions_of_one_gateway_hold_at_the_other(nightrun, jobs, second):
    token = second.post("tokens", json={"name": jobs.ann, "role": "viewer"}).json()["token"]
    link = second.post("sign-in-links", headers={"Authorization": f"Bearer {token}"}).json()["path"]
    with httpx.Client(trust_env=False) as browser:
        entered = browser.get(second.base_url.join(link), headers={"Sec-Fetch-Site": "none"})
        browser.headers["Nightrun-Console"] = entered.headers["Location"].partition("key=")[2]
        pulse = nightrun.http.base_url.join("pulse")
        assert browser.get(pulse).json()["me"] == {
            "name": jobs.ann,
            "role": "viewer",
            "everywhere": "viewer",
            "teams": {},
        }
        assert second.delete(f"tokens/{jobs.ann}").json()["accepted"]
        assert browser.get(pulse).status_code == 401


def test_a_further_gateway_shows_the_watched_folders(nightrun, hot, second):
    broken = hot.put("broken.yaml", "jobs: [")
    try:
        until(lambda: hot.name in second.get("folders", params={"errors_only": True}).text)
    finally:
        broken.unlink()
        until(lambda: not hot.problems())


def test_changes_sent_to_two_gateways_at_once_take_turns(nightrun, jobs, second):
    """Each script reads the job and writes it back whole, so without turns one would undo the other."""
    names = [jobs[f"j{number}"] for number in range(4)]
    jobs.define(**{f"j{number}": "exit 0" for number in range(4)})

    def update(client, attribute):
        script = "".join(f"update_job: {name}\n{attribute}\n" for name in names)
        return client.post("jil", json={"text": script}).raise_for_status()

    with ThreadPoolExecutor() as threads:
        list(threads.map(update, [nightrun.http, second], ["description: kept", "command: exit 1"]))
        applies = [apply_of(jobs, f"jobs: {{@new{number}: {{command: exit 0}}}}") for number in range(6)]
        replies = threads.map(lambda to, body: to.post("commands", json=body), [nightrun.http, second] * 3, applies)
        assert [reply.json()["accepted"] for reply in replies] == [True] * 6
    stored = nightrun.get("definitions", pattern=jobs["j*"])["jobs"]
    assert [(job["description"], job["command"]) for job in stored.values()] == [("kept", "exit 1")] * 4


def test_commands_under_way_at_a_takeover_act_once_and_are_answered(nightrun, jobs, hot, second):
    jobs.define(passed_on="@MARK", unseen="@MARK")
    deciding = nightrun.pids()["gateway"]

    def start(job):
        return second.post("commands", json={"id": job, "command": "force-start", "job": job}).json()

    with ThreadPoolExecutor() as threads:
        with nightrun.frozen("dependencies"):
            passed_on = threads.submit(start, jobs.passed_on)
            until(lambda: nightrun.sql("SELECT FROM gateway.commands WHERE id = $1", jobs.passed_on))
            os.kill(deciding, signal.SIGSTOP)
            try:
                unseen = threads.submit(start, jobs.unseen)
                until(lambda: nightrun.sql("SELECT FROM gateway.relayed WHERE strpos(message, $1) > 0", jobs.unseen))
            finally:
                os.kill(deciding, signal.SIGKILL)
        assert passed_on.result()["accepted"]
        assert unseen.result()["accepted"]
    assert nightrun.topics.command("set", name=jobs.AFTER, value="1")["accepted"]
    hot.put("later.yaml", "jobs: {@later: {command: exit 0}}")
    hot.wait("later")
    assert nightrun.log("second-gateway", event="folder_loaded")
    assert sorted(jobs.ran()) == ["passed_on", "unseen"]
