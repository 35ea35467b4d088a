"""Retries that keep what they hold, and requeues that give it back."""

DRIVES = "resources: {tape: {units: [d1, d2]}}\nlocks: {db: {}}\n"


def define(batch, **jobs):
    batch.define(DRIVES + "jobs:\n" + "".join(f"  {name}: {{command: work, {keys}}}\n" for name, keys in jobs.items()))


def kinds(batch, job):
    return [row.again for row in batch.world.tries.values() if row.job == job]


def test_the_installation_s_retry_lies_beneath_a_file_s_and_a_job_s(batch):
    batch.define("installation: {retry: {tries: 3, delay: 9m}}", file="site")
    batch.define("defaults: {retry: {delay: 4m}}\njobs: {filed: {command: x}, own: {command: x, retry: {tries: 1}}}")
    batch.define("insert_job: plain  command: x", file="more")
    for job in ("filed", "own", "plain"):
        batch.behave(job, "1m 1")
        batch.at("01:00", f"start {job}")
    batch.at("02:00")
    assert batch.starts("plain") == ["01:00", "01:10", "01:20"]
    assert batch.starts("filed") == ["01:00", "01:05", "01:10"]
    assert batch.starts("own") == ["01:00"]


def test_a_retry_keeps_its_lock_through_the_delay(batch):
    define(batch, a="locks: [db], retry: {tries: 2, delay: 10m}", b="locks: [db], priority: 99")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start a", "start b")
    batch.at("02:00")
    assert (batch.starts("b"), kinds(batch, "a")) == (["01:12"], [None, "retry"])


def test_tries_per_period_count_across_runs(batch):
    define(batch, a="retry: {per_period: 2, period: 6h}")
    batch.behave("a", "1m 1")
    for when in ("01:00", "02:00", "03:00"):
        batch.at(when, "start a")
    assert any("may queue at" in reason for reason in batch.why("a"))
    batch.at("09:00")
    assert batch.starts("a") == ["01:00", "02:00", "07:00"]


def test_a_run_that_waits_out_its_period_can_be_held_and_canceled(batch):
    define(batch, a="retry: {per_period: 1, period: 6h}")
    batch.behave("a", "1m 1")
    batch.at("01:00", "start a")
    batch.at("02:00", "start a", "hold a")
    batch.at("08:00", "off-hold a")
    batch.at("09:00", "start a", "cancel a")
    batch.at("23:00")
    assert batch.starts("a") == ["01:00", "08:00"]


def test_waiting_out_a_period_gives_the_lock_back_and_is_a_requeue(batch):
    define(batch, a="locks: [db], retry: {tries: 2, per_period: 1, period: 1h}", b="locks: [db]")
    batch.behave("a", "1m 1", "1m")
    batch.behave("b", "2h")
    batch.at("01:00", "start a", "start b")
    batch.at("05:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00", "03:01"], ["01:01"])
    assert kinds(batch, "a") == [None, "requeue"]


def test_a_requeued_run_keeps_its_place_ahead_of_later_ones(batch):
    define(batch, a="locks: [db], resources: {tape: 1}, retry: {tries: 2}", b="locks: [db]")
    batch.behave("a", "1h")
    batch.at("01:00", "start a", "start b")
    batch.at("01:10", f"resource down {batch.executions('a')[0].units[0]}")
    batch.at("05:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00", "01:10"], ["02:10"])
    assert batch.notices("a") == []


def test_the_try_that_loses_its_unit_counts(batch):
    define(batch, a="resources: {tape: 1}")
    batch.at("01:00", "start a")
    batch.do(f"resource down {batch.executions('a')[0].units[0]}")
    assert (batch.status("a"), batch.notices("a")) == ("FAILURE", ["01:00 ERROR failed"])


def test_a_unit_that_goes_down_between_tries_is_not_used_again(batch):
    define(batch, a="resources: {tape: 1}, retry: {tries: 2, delay: 10m}")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start a")
    batch.at("01:05", f"resource down {batch.executions('a')[0].units[0]}")
    batch.at("02:00")
    first, second = batch.executions("a")
    assert (batch.starts("a"), first.units != second.units) == (["01:00", "01:11"], True)


def test_a_held_run_that_returns_to_the_line_does_not_fail_for_a_unit_that_went_down_meanwhile(batch):
    define(batch, a="resources: {tape: 2}", b="resources: {tape: 1}")
    batch.at("01:00", "start a", "start b", "hold b")
    batch.at("02:00", "resource down d1", "resource down d2", "off-hold b")
    assert batch.status("b") == "RESWAIT"


def test_a_box_holds_its_lock_until_it_ends_and_lends_its_members_a_priority(batch):
    batch.define("""
        locks: {db: {}, gate: {}}
        jobs:
          hog: {command: x, locks: [gate]}
          other: {command: x, locks: [gate]}
          night: {type: box, locks: [db], priority: 90}
          member: {command: x, box: night, locks: [gate]}
          after: {command: x, locks: [db]}
    """)
    batch.at("01:00", "start hog", "start other", "start night", "start after")
    batch.at("02:00")
    assert [batch.starts(job) for job in ("member", "other", "after")] == [["01:01"], ["01:02"], ["01:02"]]


def test_a_box_that_waits_for_a_lock_can_be_canceled(batch):
    batch.define("""
        locks: {db: {}}
        jobs: {hog: {command: x, locks: [db]}, night: {type: box, locks: [db]}, member: {command: x, box: night}}
    """)
    batch.at("01:00", "start hog", "start night")
    assert batch.status("night") == "LOCK_WAIT"
    batch.do("cancel night")
    batch.at("02:00")
    assert batch.status("night", "member") == "CANCELED INACTIVE"


def test_a_job_can_ask_to_give_its_lock_back_between_tries(batch):
    define(batch, a="locks: [db], retry: {tries: 2, delay: 10m, requeue: true}", b="locks: [db]")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start a", "start b")
    batch.at("02:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00", "01:11"], ["01:01"])


def test_losing_the_last_unit_fails_a_run_that_would_have_to_wait_out_its_period(batch):
    define(batch, a="resources: {tape: 1}, retry: {tries: 3, per_period: 1}")
    batch.at("01:00", "resource down d2", "start a", "resource down d1")
    assert batch.status("a") == "FAILURE"
