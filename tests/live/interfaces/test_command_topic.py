import json

import pytest

from nightrun.formats.load import load_or_refuse


def test_a_force_start_from_kcat_runs_once_however_often_it_is_published(nightrun, jobs):
    jobs.define(load="@MARK")
    command = {"id": jobs.once, "command": "force-start", "job": jobs.load}
    nightrun.topics.publish_with_kcat(command)
    nightrun.wait(jobs.load, "SUCCESS")
    nightrun.topics.publish_with_kcat(command)
    nightrun.topics.wait("nightrun.replies", 2, id=jobs.once)
    nightrun.kill("gateway")
    nightrun.topics.publish_with_kcat(command)
    assert nightrun.topics.command("set", name=jobs.AFTER, value="1")["accepted"]
    first, *repeats = nightrun.topics.wait("nightrun.replies", 3, id=jobs.once)
    assert all(repeat.value == first.value for repeat in repeats)
    assert nightrun.get("jobs", pattern=jobs.load)[0]["run"] == first.value["run"]
    assert jobs.ran() == ["load"]


@pytest.mark.parametrize(
    "junk",
    [
        b"force-start load",
        None,
        b"\xff\x00\xfe",
        b"[1, 2]",
        b'{"command": "force-start", "job": "load"}',
        b'{"id": "a\\u0000b", "command": "force-start", "job": "load"}',
        b'{"id": "\\ud800"}',
        pytest.param(b'{"id": "deep", "job": ' + b"[" * 100_000, id="deep nesting"),
    ],
)
def test_what_cannot_be_answered_is_dead_lettered_and_the_next_is_served(nightrun, jobs, junk):
    before = len(nightrun.sql("SELECT FROM gateway.junk"))
    nightrun.topics.publish(junk)
    assert nightrun.topics.command("set", name=jobs.NEXT, value="1")["accepted"]
    [letter] = nightrun.private_topics.wait("nightrun.dead", position=before + 1)
    assert letter.value["error"]


@pytest.mark.parametrize(
    ("verb", "fields", "reason"),
    [
        ("force-strat", {}, "force-start"),
        ("force-start", {"jbo": "load"}, "jbo"),
        ("force-start", {"comment": "a\0b"}, "comment"),
        ("force-start", {"job": ["load"]}, "job"),
        ("force-start", {"job": "no_such_job"}, "no_such_job"),
        ("force-start", {"expires": "2020-01-01T00:00:00Z"}, "expired"),
        ("force-start", {"expires": "0001-01-01T00:00:00+23:00"}, "expires"),
        ("force-start", {"token": "wrong"}, "token"),
    ],
)
def test_a_bad_command_is_refused_with_its_reason(nightrun, jobs, verb, fields, reason):
    jobs.define(load="@MARK")
    reply = nightrun.topics.command(verb, **{"job": jobs.load} | fields)
    assert not reply["accepted"]
    assert reason in reply["message"]
    assert nightrun.status(jobs.load) == "INACTIVE"


def test_a_name_too_long_for_the_database_is_refused(nightrun):
    name = "".join(str(number**7) for number in range(1000))
    assert not nightrun.topics.command("set", name=name, value="1")["accepted"]


def test_definitions_change_only_with_an_admin_token(nightrun, jobs):
    load = load_or_refuse([jobs.write("jobs: {@load: {command: exit 0}}")], []).model_dump(mode="json")
    token = nightrun.connection["token"]
    assert "admin" in nightrun.topics.command("apply", load=load)["message"]
    assert nightrun.get("jobs", pattern=jobs.all) == []
    assert not nightrun.topics.command("apply", load=load, token=token, expires="2020-01-01T00:00:00Z")["accepted"]
    assert nightrun.topics.command("apply", load=load, token=token)["accepted"]
    assert "admin" in nightrun.topics.command("delete", jobs=[jobs.load])["message"]
    assert nightrun.topics.command("delete", jobs=[jobs.load], token=token)["accepted"]
    assert nightrun.get("jobs", pattern=jobs.all) == []


def test_a_dead_letter_keeps_no_token(nightrun, jobs):
    token = nightrun.connection["token"]
    nightrun.topics.publish({"command": "hold", "token": token})
    nightrun.topics.command("set", name=jobs.NEXT, value="1")
    assert token not in json.dumps(nightrun.sql("SELECT error, value FROM gateway.junk"))
