"""What the CLI does while the gateway is away."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from live.waiting import PATIENCE, until
from nightrun.job_process.job_tokens import token_of
from nightrun_infra.supervisor.state import State

COMPLETE = ("complete", "--status", "SUCCESS")


def test_a_jobs_commands_and_reads_get_through_a_restart_of_the_gateway(nightrun, jobs):
    jobs.apply("""
jobs:
  @caller:
    completion: external
    grants: [set, status]
    command: |
      @MARK; @GATE
      sendevent -E SET_GLOBAL -G @G=sent & sent=$!
      autostatus -J @caller >> @DIR/marks & read=$!
      nightrun start @child --wait & child=$!
      nightrun complete --status SUCCESS && wait $sent && wait $read && wait $child
  @child: {command: exit 0}
""")
    nightrun.do("start", jobs.caller)
    until(jobs.ran)
    supervisor = psutil.Process(State.read(nightrun.home).supervisor.pid)
    gateway = nightrun.pids()["gateway"]
    supervisor.suspend()
    try:
        os.kill(gateway, signal.SIGKILL)
        jobs.open_gate()
        # A person who names the gateway gives up first, so the job's calls have all been turned away by then.
        remote = {"NIGHTRUN_URL": nightrun.connection["url"], "NIGHTRUN_TOKEN": nightrun.connection["token"]}
        at_home = nightrun.begin("set", f"{jobs.H}=1")
        assert "does not answer" in nightrun.cli("status", status=3, **remote)
    finally:
        supervisor.resume()
    assert (at_home.communicate(timeout=PATIENCE)[1], at_home.returncode) == (b"", 0)
    assert until(lambda: nightrun.status(jobs.caller), lambda seen: seen in ("SUCCESS", "FAILURE")) == "SUCCESS"
    assert jobs.ran() == ["caller", "RUNNING"]
    assert [row["value"] for row in nightrun.get("globals") if row["name"] == jobs.G] == ["sent"]
    assert len(nightrun.get("runs", pattern=jobs.child)) == 1


@contextmanager
def proxy(nightrun, *faults):
    """It passes each POST on, and spoils the first ones in these ways. Yields its URL and the bodies."""
    bodies, left = [], list(faults)

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            fault = left.pop(0) if left else None
            body = bodies[-1] | ({"expires": "2020-01-01T00:00:00Z"} if fault == "too late" else {})
            headers = {"Authorization": self.headers["Authorization"]}
            answer = httpx.post(nightrun.connection["url"] + self.path, json=body, headers=headers, trust_env=False)
            if fault != "no answer":
                self.send_response(502 if fault == "502" else answer.status_code)
                self.end_headers()
                self.wfile.write(b"Bad Gateway" if fault == "502" else answer.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def test_a_command_whose_answer_is_lost_acts_once_and_what_has_no_id_is_not_sent_again(nightrun, jobs):
    jobs.define(load="exit 0")
    token = nightrun.connection["token"]
    with proxy(nightrun, "no answer", "502") as (url, bodies):
        nightrun.cli("force-start", jobs.load, NIGHTRUN_URL=url, NIGHTRUN_TOKEN=token)
    assert bodies == [bodies[0]] * 3
    nightrun.wait(jobs.load, "SUCCESS")
    assert len(nightrun.get("runs", pattern=jobs.load)) == 1
    with proxy(nightrun, "no answer") as (url, bodies):
        words = ("token", "create", jobs.name, "--role", "viewer")
        assert "outcome is unknown" in nightrun.cli(*words, status=3, NIGHTRUN_URL=url, NIGHTRUN_TOKEN=token)
    assert len(bodies) == 1


def test_a_job_gives_an_expired_command_anew_and_gets_the_reply_that_ended_its_run(nightrun, jobs):
    jobs.apply("jobs: {@waits: {command: echo $NIGHTRUN_TOKEN > @DIR/marks, completion: external}}")
    nightrun.do("start", jobs.waits)
    nightrun.wait(jobs.waits, "WAITING")
    with proxy(nightrun, "too late", "no answer") as (url, bodies):
        as_the_job = {"NIGHTRUN_URL": url, "NIGHTRUN_TOKEN": jobs.ran()[0]}
        nightrun.cli(*COMPLETE, **as_the_job)
        assert nightrun.status(jobs.waits) == "SUCCESS"
        expired, lost, answered = (body["id"] for body in bodies)
        assert expired != lost == answered
        assert "is over" in nightrun.cli(*COMPLETE, status=1, **as_the_job)


def test_a_jobs_token_goes_to_no_home(nightrun):
    for words in (COMPLETE, ("notifications", "--follow")):
        assert "no NIGHTRUN_URL" in nightrun.cli(*words, status=1, NIGHTRUN_TOKEN=token_of(1, "another's"))
