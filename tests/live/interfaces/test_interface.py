"""What scripts rely on: exit statuses, JSON, the token and completion."""

import os
import re

import httpx
import pytest

from live.waiting import PATIENCE


def test_the_exit_status_tells_done_from_refused_from_misused(nightrun, jobs):
    jobs.define(good="exit 0", bad="exit 5")
    nightrun.cli("start", jobs.good, "--wait")
    assert "FAILURE" in nightrun.cli("start", jobs.bad, "--wait", status=1)
    assert jobs.good in nightrun.cli("start", jobs.goood, status=1)
    assert "status" in nightrun.cli("stauts", status=2)
    nightrun.cli("set-status", jobs.good, "SPLENDID", status=2)
    assert "nightrun up" in nightrun.cli("status", status=3, NIGHTRUN_HOME=str(jobs.folder / "none"))


@pytest.mark.parametrize("words", [["status"], ["status", "--json"], ["ps", "--json"]], ids=" ".join)
def test_a_closed_pipe_ends_a_command_quietly(nightrun, words):
    reading, writing = os.pipe()
    os.close(reading)
    command = nightrun.begin(*words, stdout=writing, PYTHONUNBUFFERED="")
    os.close(writing)
    assert command.communicate(timeout=PATIENCE)[1] == b""


def test_output_that_cannot_be_written_is_one_plain_line(nightrun):
    with open(os.devnull, "rb") as unwritable:  # noqa: PTH123
        command = nightrun.begin("status", "--json", stdout=unwritable, PYTHONUNBUFFERED="")
    assert len(command.communicate(timeout=PATIENCE)[1].splitlines()) == 1
    assert command.returncode == 1


def test_reports_have_their_documented_fields_and_times_in_utc(nightrun, jobs):
    jobs.define(load="exit 0")
    nightrun.cli("start", jobs.load, "--wait")
    [job], [run] = nightrun.json("status", jobs.all), nightrun.json("runs", jobs.all)
    assert job.keys() >= {"job", "status", "box", "run", "try", "start", "end", "exit_code", "next_start"}
    assert run.keys() >= {"job", "run", "try", "agent", "start", "end", "exit_code", "status", "cause"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", run["start"])
    assert nightrun.get("jobs", pattern=jobs.all) == [job]
    programs = nightrun.json("ps")
    assert all(program.keys() == {"service", "pid", "state"} for program in programs)
    names = " ".join(program["service"] for program in programs)
    assert names == "postgres kafka gateway calendar dependencies locks executor notifier"


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_http_refuses_every_route_but_health_without_the_token(nightrun, headers):
    routes = nightrun.get("openapi.json")["paths"]
    assert "/api/v1/commands" in routes
    with httpx.Client(base_url=nightrun.connection["url"], headers=headers, trust_env=False) as stranger:
        for path, methods in routes.items():
            for method in methods:
                expected = 200 if path == "/api/v1/health" else 401
                assert stranger.request(method, path.replace("{number}", "1")).status_code == expected


@pytest.mark.parametrize("token", ["wrong", "wr☃ng"])
def test_a_wrong_token_is_named_as_the_reason(nightrun, token):
    assert "token" in nightrun.cli("status", status=1, NIGHTRUN_TOKEN=token).lower()


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b'{"command": "hold"}', b'{"command": "hold", "job": "\\u0000"}'])
def test_http_answers_a_bad_body_with_400(nightrun, body):
    assert nightrun.http.post("commands", content=body).status_code == 400


def test_the_shell_completes_commands_and_job_names(nightrun, jobs):
    def completions(*words):
        line = {"COMP_WORDS": " ".join(["nightrun", *words]), "COMP_CWORD": str(len(words))}
        return nightrun.cli(_NIGHTRUN_COMPLETE="bash_complete", **line).replace("plain,", "").split()

    jobs.define(load="exit 0", extract="exit 0")
    assert "_NIGHTRUN_COMPLETE" in nightrun.cli("completion", "bash")
    assert completions("force") == ["force-start"]
    assert completions("hold", jobs.lo) == [jobs.load]
