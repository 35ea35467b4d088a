TWO_JOBS = "jobs: {@extract: {command: exit 0}, @load: {command: exit 0, condition: s(@extract)}}"


def defined(nightrun, jobs):
    return [row["job"] for row in nightrun.get("jobs", pattern=jobs.all)]


def test_one_broken_file_loads_nothing_and_is_named_with_its_line(nightrun, jobs):
    broken = jobs.write("insert_job: @bad\ncommand: exit 0\ncondition: s(\n", "broken.jil")
    assert "broken.jil:3" in nightrun.cli("apply", jobs.write(TWO_JOBS), broken, status=1)
    assert defined(nightrun, jobs) == []


def test_a_fault_that_only_the_whole_estate_shows_loads_nothing(nightrun, jobs):
    file = jobs.write("jobs: {@good: {command: exit 0}, @member: {command: exit 0, box: @missing}}")
    assert jobs.missing in nightrun.cli("apply", file, status=1)
    assert defined(nightrun, jobs) == []


def test_a_dry_run_tells_the_changes_and_makes_none(nightrun, jobs):
    changes = nightrun.json("apply", jobs.write(TWO_JOBS), "--dry-run")["changes"]
    assert {change["name"]: change["change"] for change in changes} == {jobs.extract: "added", jobs.load: "added"}
    assert defined(nightrun, jobs) == []


def test_prune_removes_only_what_came_from_those_paths_and_holds_stay(nightrun, jobs):
    jobs.apply(TWO_JOBS)
    jobs.apply("jobs: {@other: {command: exit 0}}", "other.yaml")
    nightrun.do("hold", jobs.extract)
    nightrun.cli("apply", jobs.write("jobs: {@extract: {command: exit 1}}"), "--prune")
    assert defined(nightrun, jobs) == [jobs.extract, jobs.other]
    assert nightrun.status(jobs.extract) == "ON_HOLD"


def test_a_job_that_a_condition_names_is_deleted_only_by_force(nightrun, jobs):
    jobs.apply(TWO_JOBS)
    assert jobs.load in nightrun.cli("delete", jobs.extract, status=1)
    nightrun.cli("delete", jobs.extract, "--force")
    assert defined(nightrun, jobs) == [jobs.load]


def test_a_job_is_deleted_only_once_it_has_ended_and_keeps_its_history(nightrun, jobs):
    jobs.define(long="@GATE; echo done", idle="exit 0")
    nightrun.do("start", jobs.long)
    assert jobs.long in nightrun.cli("delete", jobs.idle, jobs.long, status=1)
    assert defined(nightrun, jobs) == [jobs.long, jobs.idle]
    jobs.open_gate()
    nightrun.wait(jobs.long, "SUCCESS")
    nightrun.cli("delete", jobs.long)
    assert defined(nightrun, jobs) == [jobs.idle]
    assert len(nightrun.json("runs", jobs.long)) == 1
    assert nightrun.cli("logs", jobs.long) == "done\n"
