"""Text that JSON can say and PostgreSQL cannot store."""

import json
import re

import pytest

BAD = {"a\0b": "NUL", "a\ud800b": "Unicode|JSON"}


@pytest.mark.parametrize("bad", BAD, ids=ascii)
def test_a_command_is_refused_wherever_it_holds_such_text(nightrun, jobs, bad):
    jobs.define(load="exit 0")
    override = {"command": "override", "job": jobs.load}
    for fields in (
        override | {"keys": {"command": bad}},
        override | {"keys": {"env": {bad: "1"}}},
        override | {"keys": {"agents": ["one", bad]}},
        {"command": "start", "job": jobs.load, "window": {"description": bad}},
        {"command": "apply", "load": {"origins": {"jobs": {"a": {"file": bad, "line": 1}}}}},
        {"command": "hold", "job": jobs.load, "id": bad},
    ):
        for path in ("commands", "what-if"):
            answer = nightrun.http.post(path, content=json.dumps(fields), headers={"Content-Type": "application/json"})
            assert (answer.status_code, bool(re.search(BAD[bad], answer.text))) == (400, True), (path, fields)
    token = json.dumps({"name": "a", "role": "viewer", "comment": bad})
    assert nightrun.http.post("tokens", content=token, headers={"Content-Type": "application/json"}).status_code == 422


def test_an_override_that_is_nested_too_deeply_to_be_read_back_is_refused(nightrun, jobs):
    keys = {"env": json.loads("[" * 198 + "]" * 198)}
    answer = nightrun.http.post("commands", json={"command": "override", "job": jobs.load, "keys": keys})
    assert (answer.status_code, answer.json()["detail"]) == (400, "keys.env: is nested more than 100 deep")


def test_the_topic_and_jil_refuse_it_too(nightrun, jobs):
    jobs.define(load="exit 0")
    reply = nightrun.topics.command("override", job=jobs.load, keys={"command": "a\0b"})
    assert (reply["accepted"], reply["message"]) == (False, "keys.command: holds a NUL character")
    answer = nightrun.http.post("jil", json={"text": f"override_job: {jobs.load}\ncommand: a\0b\n"})
    assert (answer.status_code, answer.json()["detail"]) == (400, "line 2: holds a NUL character")


def test_every_parameter_of_every_query_refuses_a_nul(nightrun):
    asked = [
        (path.removeprefix("/api/v1/"), parameter["name"])
        for path, methods in nightrun.get("openapi.json")["paths"].items()
        for parameter in methods.get("get", {}).get("parameters", ())
    ]
    assert ("audit", "actor") in asked
    for path, name in asked:
        answer = nightrun.http.get(path, params={name: "a\0b"})
        assert (answer.status_code, answer.json()["detail"]) == (400, f"{name}: holds a NUL character")
    assert nightrun.http.delete("tokens/a%00b").status_code == 400
