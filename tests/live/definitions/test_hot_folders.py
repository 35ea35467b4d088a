from live.waiting import until

CODE = '"; touch x; $(touch y)'


def job(script, inside=""):
    return (
        f'<job order="yes" stop_on_error="no">{inside}<script language="shell"><![CDATA[\n{script}\n]]></script></job>'
    )


def chain(*jobs, source="", end='<job_chain_node state="end"/>'):
    nodes = "".join(f'<job_chain_node state="{name}" job="{name}" error_state="failed"/>' for name in jobs)
    return f'<job_chain>{source}{nodes}{end}<job_chain_node state="failed"/></job_chain>'


def audited(nightrun):
    return nightrun.sql("SELECT count(*) FROM gateway.commands WHERE actor = $1", f"folder:{nightrun.live}")[0]["count"]


def test_two_chains_take_turns_at_one_lock(nightrun, jobs, hot):
    hot.put("ledger.lock.xml", '<locks><lock name="ledger"/></locks>')
    for side in ("debit", "credit"):
        script = "echo in >> @DIR/marks; @GATE; echo out >> @DIR/marks"
        hot.put(f"{side}.job.xml", job(script, '<lock.use lock="ledger" exclusive="yes"/>'))
        hot.put(f"{side}s.job_chain.xml", chain(side))
        hot.put(f"{side}s,today.order.xml", "<order/>")
    hot.wait("debits,today", "credits,today", kind="orders")
    hot.wait("debit", "credit")
    for side, status in (("debit", "RUNNING"), ("credit", "LOCK_WAIT")):
        nightrun.do("order", chain=f"{hot.name}/{side}s", order="today")
        nightrun.wait(f"{hot.name}/{side}", status)
    jobs.open_gate()
    nightrun.wait(f"{hot.name}/credit", "SUCCESS")
    assert jobs.ran() == ["in", "out", "in", "out"]


def test_a_broken_edit_and_a_deletion_that_must_wait_hold_back_nothing_else(nightrun, jobs, hot):
    hot.put("broken.job.xml", job("echo good"))
    hot.put("edited.yaml", "jobs: {@edited: {command: echo one}}")
    long = hot.put("long.yaml", "jobs: {@long: {command: '@GATE'}}")
    hot.wait("broken", "edited", "long")
    nightrun.do("start", jobs.long)

    broken = hot.put("broken.job.xml", "<job>\n<script>echo bad")
    long.unlink()
    hot.put("edited.yaml", "jobs: {@edited: {command: echo two}}")
    problems = until(hot.problems, lambda seen: len(seen) == 2)
    assert [(p["file"], p["severity"]) for p in problems] == [(str(broken), "error"), (str(long), "warning")]
    assert "echo two" in hot.defined()["edited"]
    nightrun.cli("folders", status=1)
    assert b"nightrun folders" in nightrun.begin("status").communicate()[1]

    before = audited(nightrun)
    nightrun.kill("gateway")
    assert (hot.problems(), audited(nightrun)) == (problems, before)
    assert "echo good" in hot.defined()["broken"]

    jobs.open_gate()
    hot.wait("broken", "edited")
    broken.unlink()
    hot.wait("edited")
    until(lambda: not hot.problems())


def test_a_folder_that_loses_all_its_files_deletes_nothing(nightrun, jobs):
    def codes():
        row = next(row for row in nightrun.get("folders") if row["folder"] == str(nightrun.spare_live))
        return [problem["code"] for problem in row["problems"]]

    text = jobs.write("jobs: {@second: {command: exit 0}}").read_text()
    (nightrun.spare_live / "second.yaml").write_text(text)
    until(lambda: nightrun.get("jobs", pattern=jobs.all))
    for file in list(nightrun.spare_live.iterdir()):
        file.unlink()
    until(codes, lambda seen: seen == ["emptied"])
    assert nightrun.status(jobs.second) == nightrun.status("there_at_the_start") == "INACTIVE"
    (nightrun.spare_live / "second.yaml").write_text(text)
    until(lambda: not codes() and not nightrun.get("jobs", pattern="there_at_the_*"))


def test_parameters_and_return_values_pass_along_a_chain_as_text(nightrun, jobs, hot):
    own = '<params><param name="label" value="${SCHEDULER_JOB_NAME} $(touch z)"/></params>'
    give = 'cd @DIR; printf "echoed=%s\\n" "$SCHEDULER_PARAM_GIVEN" >> "$SCHEDULER_RETURN_VALUES"'
    take = '#!/bin/sh\ncd @DIR; printf "%s\\n" "$SCHEDULER_PARAM_ECHOED" "$SCHEDULER_PARAM_LABEL" > seen'
    hot.put("give.job.xml", job(give))
    hot.put("take.job.xml", job(take, own))
    hot.put("relay.job_chain.xml", chain("give", "take"))
    hot.wait("relay", kind="chains")
    hot.wait("give", "take")
    nightrun.cli("order", f"{hot.name}/relay", "--param", f"given={CODE}", "--wait")
    assert (jobs.folder / "seen").read_text().splitlines() == [CODE, "take $(touch z)"]
    assert not any((jobs.folder / name).exists() for name in "xyz")


def test_a_file_makes_one_order_through_a_restart_and_its_sink_moves_it(nightrun, jobs, hot):
    for name in ("in", "done"):
        (jobs.folder / name).mkdir()
    source = r'<file_order_source directory="@DIR/in" regex="\.csv$"/>'
    hot.put("read.job.xml", job('cat "$SCHEDULER_PARAM_SCHEDULER_FILE_PATH" >> @DIR/marks; @GATE'))
    hot.put(
        "intake.job_chain.xml", chain("read", source=source, end='<file_order_sink state="end" move_to="@DIR/done"/>')
    )
    (jobs.folder / "in/ignored.txt").write_text("ignored\n")
    with nightrun.crash("gateway"):
        (jobs.folder / "in/first.csv").write_text("first\n")
        until(jobs.ran)
    (jobs.folder / "in/second.csv").write_text("second\n")
    until(lambda: nightrun.get("orders", pattern=f"{hot.name}/intake"), lambda orders: len(orders) == 2)
    jobs.open_gate()
    orders = until(
        lambda: nightrun.get("orders", pattern=f"{hot.name}/intake"), lambda seen: all(order["end"] for order in seen)
    )
    assert [order["status"] for order in orders] == ["SUCCESS", "SUCCESS"]
    assert jobs.ran() == ["first", "second"]
    assert sorted(file.name for file in (jobs.folder / "done").iterdir()) == ["first.csv", "second.csv"]


def test_a_member_whose_file_goes_stays_until_its_box_has_ended(nightrun, jobs, hot):
    hot.put("box.yaml", "jobs: {@eod: {type: box}, @slow: {box: '@eod', command: '@GATE'}}")
    last = hot.put("last.yaml", "jobs: {@last: {box: '@eod', condition: 's(@slow)', command: '@MARK'}}")
    hot.wait("eod", "slow", "last")
    nightrun.do("start", jobs.eod)
    last.unlink()
    [problem] = until(hot.problems)
    assert "whose run is unfinished" in problem["message"]
    jobs.open_gate()
    hot.wait("eod", "slow")
    assert (nightrun.status(jobs.eod), jobs.ran()) == ("SUCCESS", ["last"])
