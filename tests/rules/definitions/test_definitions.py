from rules.support import Batch, daily


def test_apply_keeps_statuses_holds_and_ice(batch: Batch) -> None:
    batch.jobs(done="", held="", iced="")
    batch.do("start done", "hold held", "ice iced")
    batch.at("01:00")
    batch.jobs(done="command: new", held="command: new", iced="command: new")
    assert batch.status("done", "held", "iced") == "SUCCESS ON_HOLD ON_ICE"


def test_a_changed_schedule_replaces_the_old_one(batch: Batch) -> None:
    batch.jobs(fix=daily("05:00"))
    batch.at("04:00")
    batch.jobs(fix=daily("03:00"))
    batch.at("+1 12:00")
    assert batch.starts("fix") == ["+1 03:00"]


def test_the_calendar_hears_of_a_job_that_has_lost_its_schedule(batch: Batch) -> None:
    batch.jobs(fix=daily("05:00"))
    assert list(batch.world.calendar.schedules) == ["fix"]
    batch.jobs(fix="")
    assert not batch.world.calendar.schedules


def test_a_dry_run_changes_nothing(batch: Batch) -> None:
    batch.define("jobs: {fix: {command: work}}", "--dry-run")
    assert not batch.world.night.jobs


def test_prune_removes_only_what_came_from_the_same_path(batch: Batch) -> None:
    batch.define("jobs: {kept: {command: work}, dropped: {command: work}}", file="ours")
    batch.define("jobs: {theirs: {command: work}}", file="ours2")
    batch.define("jobs: {kept: {command: work}}", "--prune", file="ours")
    assert set(batch.world.night.jobs) == {"kept", "theirs"}


def test_a_job_that_a_condition_names_goes_only_by_force(batch: Batch) -> None:
    batch.jobs(feed="", load="condition: s(feed)")
    without = batch.write("jobs: {load: {command: work, condition: s(feed)}}")
    assert "load" in batch.refusal("delete feed")
    assert "load" in batch.refusal(f"apply {without} --prune")
    batch.do("delete feed --force")
    assert "feed is not defined" in batch.why("load")[0]


def test_delete_job_frees_a_boxs_members_and_delete_box_takes_them_along(batch: Batch) -> None:
    batch.jobs(one="type: box", freed="box: one", two="type: box", taken="box: two")
    assert "freed is in it" in batch.refusal("delete one")
    batch.define("delete_job: one\ndelete_box: two")
    batch.do("start freed")
    assert set(batch.world.night.jobs) == {"freed"}


def test_a_refused_change_loads_no_part_of_itself(batch: Batch) -> None:
    batch.jobs(busy="")
    batch.do("start busy")
    change = batch.write("insert_job: fresh  command: work\ndelete_job: busy")
    assert "unfinished" in batch.refusal(f"apply {change}")
    assert set(batch.world.night.jobs) == {"busy"}


def test_a_job_added_to_a_running_box_joins_it_and_one_deleted_is_not_waited_for(batch: Batch) -> None:
    batch.jobs(eod="type: box", stuck="box: eod, auto_hold: true")
    batch.do("start eod")
    batch.at("01:00")
    batch.jobs(added="box: eod")
    batch.at("02:00", "delete stuck")
    assert (batch.starts("added"), batch.status("eod")) == (["01:00"], "SUCCESS")


def test_members_follow_their_box_when_it_is_moved(batch: Batch) -> None:
    batch.jobs(eod="type: box", inner="type: box, box: eod, auto_hold: true", deep="box: inner")
    batch.do("start eod")
    batch.jobs(inner="type: box")
    assert batch.status("eod", "deep") == "RUNNING ACTIVATED"
    batch.do("set-status inner INACTIVE", "start eod")
    assert batch.status("eod", "deep") == "SUCCESS INACTIVE"
