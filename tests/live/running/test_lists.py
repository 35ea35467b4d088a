"""A job goes through a list that another has written, and its failed items are repeated."""

from nightrun_notifier.leads import _ABOUT


def test_items_have_their_own_logs_and_only_failed_ones_are_repeated(nightrun, jobs, tmp_path):
    (tmp_path / "list").write_text('REGIONS=["eu", "$(echo no) \'$$X\'", 1.10, "eu"]\n')
    (tmp_path / "load").write_text(f'echo "$NIGHTRUN_ITEM $REGION"; [ "$REGION" != 1.10 ] || [ -e {tmp_path}/mended ]')
    jobs.apply(f"""
        jobs:
          {jobs.night}: {{type: box}}
          {jobs.find}: {{box: {jobs.night}, command: cat {tmp_path}/list >> $NIGHTRUN_OUTPUT}}
          {jobs.load}:
            box: {jobs.night}
            condition: s({jobs.find})
            for_each: {{in: REGIONS, as: REGION, parallel: 2}}
            command: sh {tmp_path}/load
    """)
    nightrun.do("start", jobs.night)
    nightrun.wait(jobs.night, "FAILURE")
    assert "1 of 4 items failed: '1.10' (exit code 1)" in nightrun.cli("why", jobs.load)
    assert "3 1.10\n" in nightrun.cli("logs", jobs.load)
    assert nightrun.cli("logs", jobs.load, "--item", "$(echo no) '$$X'") == "2 $(echo no) '$$X'\n"
    assert nightrun.cli("logs", jobs.load, "--item-number", 1) == "1 eu\n"
    assert "for an item 'us'" in nightrun.cli("logs", jobs.load, "--item", "us", status=1)
    first = nightrun.get("jobs", pattern=jobs.load)[0]["run"]

    (tmp_path / "mended").touch()
    assert "only 1 item of" in nightrun.cli("rerun", jobs.load, "--failed-items", "--wait")
    nightrun.wait(jobs.night, "SUCCESS")
    tries = nightrun.json("runs", jobs.load)
    assert sorted(each["item_number"] for each in tries if each["whole"]) == [1, 2, 3, 3, 4]
    assert [each["status"] for each in tries if not each["whole"]] == ["FAILURE", "SUCCESS"]
    assert "3: 1.10" in nightrun.cli("runs", jobs.load)
    assert "3 1.10\n" in nightrun.cli("logs", jobs.load, "--run", first)
    lines = nightrun.get("job/history", job=jobs.load, run=first)["lines"]
    assert sorted((line["item_number"] or 0, line["has_log"]) for line in lines) == [(n, n > 0) for n in range(5)]
    # An alert's last lines come from an item that failed.
    [about] = nightrun.sql(_ABOUT, jobs.load, first)
    assert about["id"].split("-")[1] == str(next(each["run"] for each in tries if each["item_number"] == 3))
    assert f"rerun {jobs.load} --failed-items" in nightrun.cli("report")


def test_a_waiting_item_is_named_and_an_earlier_runs_items_are_repeated(nightrun, jobs):
    jobs.apply(f"""
        locks: {{{jobs.till}: {{}}}}
        jobs:
          {jobs.hog}: {{command: sleep 600, locks: [{jobs.till}]}}
          {jobs.load}: {{for_each: {{in: L, as: S}}, locks: [{jobs.till}], command: test $S != x}}
    """)
    nightrun.do("start", jobs.hog)
    nightrun.wait(jobs.hog, "RUNNING")
    nightrun.cli("start", jobs.load, "--param", 'L=["x"]', "--param", "LONG=" + "w" * 1400)
    item, whole = nightrun.get("job/history", job=jobs.load)["lines"]
    assert (item["whole"], item["item"], item["item_number"]) == (whole["run"], "x", 1)
    assert "w" * 100 not in nightrun.cli("audit")
    nightrun.do("kill", jobs.hog)
    nightrun.wait(jobs.load, "FAILURE")
    nightrun.cli("start", jobs.load, "--param", 'L=["y"]', "--wait")
    assert "repeats 1 item of" in nightrun.cli("rerun", jobs.load, "--failed-items", "--run", whole["run"])
    nightrun.wait(jobs.load, "FAILURE")
