"""`start --at`."""

from nightrun.messages.services import Perform
from rules.jobs.test_dates import dates
from rules.support import Batch, daily, parse


def test_a_booking_leaves_the_nights_before_it_alone_and_has_the_date_of_its_day(batch: Batch) -> None:
    batch.jobs(nightly=daily("19:00"), beside="condition: n(nightly)")
    batch.at("09:00", "start nightly --at '2028-05-10 12:00'")
    assert (batch.status("nightly"), batch.starts("beside")) == ("INACTIVE", [])
    batch.at("+2 13:00")
    assert (batch.starts("nightly"), batch.notices("nightly")) == (["19:00", "+1 19:00", "+2 12:00"], [])
    assert dates(batch, "nightly") == ["05-08", "05-09", "05-10"]
    runs = [int(each.run) for each in batch.executions("nightly")]
    assert runs == sorted(runs)


def test_a_booking_is_judged_at_its_time_and_not_before(batch: Batch) -> None:
    batch.jobs(ready="condition: 'v(GO) = 1'", busy="", held="", iced="", gone="")
    batch.behave("busy", "9h")
    batch.at("01:00", *(f"start {job} --at 03:00" for job in ("ready", "busy", "held", "iced", "gone")))
    batch.at("02:00", "set GO=1", "start busy", "hold held", "ice iced", "delete gone")
    batch.at("04:00")
    assert batch.starts("ready") == ["02:00", "03:00"]
    assert [batch.notices(job) for job in ("busy", "held", "iced")] == [["03:00 WARNING skipped"]] * 3
    assert batch.notices("gone") == ["02:00 WARNING skipped"]


def test_a_booking_keeps_its_number_and_its_options(batch: Batch) -> None:
    batch.jobs(a="")
    reply = batch.world.perform(parse("start a --at 03:00 --priority 70 --param REGION=emea"))
    batch.at("03:00")
    run = batch.world.runs[reply.run]
    assert (run.definition.priority, run.params) == (70, {"REGION": "emea"})


def test_cancel_drops_a_booking_and_asks_which_if_that_is_unclear(batch: Batch) -> None:
    batch.jobs(a="", after="condition: d(a)")
    batch.at("01:00", "start a --at 03:00", "start a --at 04:00", "start a --at 05:00")
    assert "--run" in batch.refusal("cancel a")
    batch.do("cancel a --run 2")
    batch.at("03:00:30")
    assert "--run" in batch.refusal("cancel a")
    batch.at("03:30", "cancel a")
    batch.at("09:00")
    assert (batch.starts("a"), batch.status("a"), batch.notices("a")) == (["03:00"], "SUCCESS", [])
    assert batch.starts("after") == ["03:01"]


def test_a_booking_that_came_in_an_outage_starts_afterwards_for_its_own_day(batch: Batch) -> None:
    batch.jobs(a="")
    batch.at("01:00", "start a --at 23:00", "down")
    batch.at("+1 01:00", "up")
    assert (batch.starts("a"), dates(batch, "a")) == (["+1 01:00"], ["05-08"])


def test_a_parent_waits_for_a_child_that_it_has_booked(batch: Batch) -> None:
    batch.jobs(parent="completion: external_wait_children", child="")
    batch.at("01:00", "start parent")
    batch.world._ask(Perform(id="own", by="parent", as_run=1, action=parse("start child --at 03:00")))
    batch.at("02:00", "complete parent --status SUCCESS")
    assert "children: parent waits for its children: child" in batch.why("parent")
    batch.at("03:00:30")
    assert batch.status("parent") == "WAITING"
    batch.at("03:01")
    assert batch.status("parent") == "SUCCESS"
