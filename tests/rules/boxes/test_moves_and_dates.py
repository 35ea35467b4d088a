"""A member that was moved, and outlives a run of its new box for an earlier date."""


def test_tonights_run_still_waits_for_its_turn(batch):
    batch.jobs(eod="type: box", first="box: eod", moved="")
    batch.behave("moved", "1h")
    batch.do("start eod")
    batch.at("01:00")
    batch.jobs(eod="type: box", first="box: eod", moved="box: eod")
    batch.do("start eod --date 2028-05-01")
    batch.at("01:10", "kill eod", "start eod")
    batch.at("02:30")
    assert (batch.starts("moved"), batch.status("eod")) == (["01:00", "02:00"], "RUNNING")
