import json

from live.definitions.test_definitions import defined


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
