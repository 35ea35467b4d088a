from live.waiting import until

JOBS = 200


def test_jobs_that_share_a_lock_over_two_executors_never_overlap(nightrun, jobs):
    command = "echo in:$NIGHTRUN_JOB >> @DIR/marks; sleep 0.005; echo out:$NIGHTRUN_JOB >> @DIR/marks"
    members = "".join(
        f"  @j{n}: {{box: @box, queue: @both, locks: [@one], command: '{command}'}}\n" for n in range(JOBS)
    )
    with nightrun.agent("second"):
        jobs.apply(
            "locks: {@one: {}}\n"
            "queues: {@both: {providers: {localhost: {}, second: {}}}}\n"
            "jobs:\n  @box: {type: box}\n" + members
        )
        nightrun.do("start", jobs.box)
        nightrun.wait(jobs.box, "SUCCESS")
    stamps = jobs.ran()
    assert sorted(stamps[::2]) == sorted(f"in:j{n}" for n in range(JOBS))
    assert stamps[1::2] == [stamp.replace("in:", "out:") for stamp in stamps[::2]]
    assert {row["agent"] for row in nightrun.get("runs", pattern=jobs["j*"])} == {"localhost", "second"}


def test_a_job_whose_unit_goes_down_is_requeued_for_another(nightrun, jobs):
    jobs.apply(
        "resources: {@drives: {units: [@left, @right]}}\n"
        "jobs: {@backup: {resources: {@drives: 1}, retry: {tries: 2},"
        " command: 'echo $NIGHTRUN_UNITS >> @DIR/marks; @GATE'}}"
    )
    nightrun.do("start", jobs.backup)
    (unit,) = until(jobs.ran)
    nightrun.cli("resource", "down", jobs[unit])
    assert sorted(until(jobs.ran, lambda units: len(units) == 2)) == ["left", "right"]
    jobs.open_gate()
    nightrun.wait(jobs.backup, "SUCCESS")
    first, second = nightrun.json("runs", jobs.backup)
    assert first["run"] == second["run"]
    assert (first["again"], second["again"]) == (None, "requeue")
