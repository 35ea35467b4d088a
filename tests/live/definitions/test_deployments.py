import json
import os
from unittest.mock import patch

import pytest

from live.definitions.test_definitions import defined
from nightrun.errors import Refused
from nightrun.formats.digest import digest_of
from nightrun_cli.api import Api


def test_builds_of_one_source_replace_each_other_also_after_a_restart(nightrun, jobs):
    first = jobs.write("jobs: {@kept: {command: exit 0}, @old: {command: exit 0}}", "first.yaml")
    second = jobs.write("jobs: {@kept: {command: exit 0}, @new: {command: exit 0}}", "second.yaml")
    nightrun.cli("apply", first)
    assert f"--source {first}" in nightrun.cli("apply", second, "--prune", status=1)
    assert f"of source {first}" in nightrun.cli("apply", second, "--source", jobs.kept, "--dry-run")
    assert f"2 definitions of source {first}" in nightrun.cli("apply", first, "--source", jobs.kept)
    nightrun.kill("gateway")
    nightrun.cli("apply", second, "--source", jobs.kept, "--prune")
    assert defined(nightrun, jobs) == [jobs.kept, jobs.new]
    assert f"1 added; takes over 1 definition of source {jobs.kept}" in nightrun.cli("apply", first)


def test_a_windows_command_fails_to_start_until_a_file_of_updates_mends_it(nightrun, jobs):
    script = json.dumps("@echo off\necho done").replace("@", "\\u0040")
    reply = nightrun.json("apply", jobs.write(f"jobs: {{@close: {{command: {script}}}}}"))
    assert [problem["code"] for problem in reply["problems"]] == ["unsupported"]
    nightrun.do("start", jobs.close)
    nightrun.wait(jobs.close, "FAILURE")
    nightrun.cli("apply", jobs.write("update_job: @close  command: exit 0", "changes.jil"))
    nightrun.do("start", jobs.close)
    nightrun.wait(jobs.close, "SUCCESS")


def test_a_run_waits_at_an_empty_pool_until_it_has_a_member(nightrun, jobs):
    jobs.apply("insert_machine: @pool  type: v\ninsert_job: @a  command: exit 0  machine: @pool", "jobs.jil")
    nightrun.do("start", jobs.a)
    assert jobs.pool in nightrun.cli("why", jobs.a)
    assert nightrun.status(jobs.a) != "SUCCESS"
    jobs.apply("update_machine: @pool  machine: localhost", "changes.jil")
    nightrun.wait(jobs.a, "SUCCESS")


def test_large_files_that_are_in_force_are_not_read_again(nightrun, jobs):
    def steps(command):
        return "".join(f"insert_job: @s{n}\ncommand: {command}\ndescription: {'x' * 6000}\n" for n in range(90))

    def offer(**variables):
        fields = {"command": "apply", "reading": {"digest": digest_of([path])}}
        with patch.dict(os.environ, NIGHTRUN_HOME=str(nightrun.home.path), **variables):
            return Api.current().command(fields)["message"]

    path = jobs.write(steps("exit 0") + "heartbeat_interval: 5\n", "jobs.jil")
    with pytest.raises(Refused, match="no load is known"):
        offer()
    first = nightrun.json("apply", path)
    assert offer() == "nothing to change"
    again = nightrun.json("apply", path)
    assert (again["changes"], again["problems"]) == ([], first["problems"])
    assert [problem["code"] for problem in again["problems"]] == ["unsupported"]
    with pytest.raises(Refused, match="no load is known"):
        offer(NIGHTRUN_TOKEN=nightrun.token("editor"))

    nightrun.cli("delete", jobs.s7)
    assert "1 added" in nightrun.cli("apply", path)
    jobs.write(steps("exit 1") + "heartbeat_interval: 5\n", "jobs.jil")
    assert "90 changed" in nightrun.cli("apply", path)
    nightrun.cli("delete", *(jobs[f"s{n}"] for n in range(90)))


def test_a_deletion_after_a_jobs_insert_removes_what_the_same_source_loaded(nightrun, jobs):
    inserts = "insert_job: @a  command: exit 0\ninsert_job: @b  command: exit 0\n"
    jobs.apply(inserts, "jobs.jil")
    jobs.apply(inserts + "delete_job: @a\ndelete_job: @b\n", "others.jil")
    assert defined(nightrun, jobs) == [jobs.a, jobs.b]
    path = jobs.write(inserts + "delete_job: @a\ndelete_job: @b\ninsert_job: @b  command: exit 0\n", "jobs.jil")
    assert "1 removed" in nightrun.cli("apply", path)
    assert defined(nightrun, jobs) == [jobs.b]
    again = nightrun.json("apply", path)
    assert (again["changes"], again["problems"]) == ([], [])
