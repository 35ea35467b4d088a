from live.waiting import until


def test_a_job_that_prints_without_end_is_cut_warned_of_and_killed(nightrun, jobs):
    name = jobs.agent
    with nightrun.agent(name, NIGHTRUN_MAX_OUTPUT="1MiB", NIGHTRUN_DISK_RESERVE="0"):
        # The shell runs this trap only once `yes` has ended, so nothing is printed after it.
        jobs.apply(f"jobs:\n  @flood: {{command: \"trap 'echo last' TERM; echo first; yes\", agent: {name}}}")
        nightrun.do("start", jobs.flood)
        [warning] = until(lambda: [row for row in nightrun.get("notifications") if row["job"] == jobs.flood])
        assert (warning["type"], warning["reason"]) == ("WARNING", "output_cut")
        nightrun.do("kill", jobs.flood)
        nightrun.wait(jobs.flood, "TERMINATED")
        printed = nightrun.cli("logs", jobs.flood)
        assert printed.startswith("first\ny\n") and printed.endswith("last\n")
        assert printed.count("bytes of output were not kept") == 1
        assert len(printed) < 2**19 + 100
        nightrun.do("agent", name=name, state="offline")


def test_a_disk_near_its_reserve_is_warned_of(nightrun, jobs):
    name = jobs.agent
    with nightrun.agent(name, NIGHTRUN_DISK_RESERVE="1PiB"):
        [warning] = until(lambda: [row for row in nightrun.get("notifications") if row.get("agent") == name])
        assert (warning["type"], warning["reason"]) == ("WARNING", "disk_low")
        nightrun.do("agent", name=name, state="offline")
