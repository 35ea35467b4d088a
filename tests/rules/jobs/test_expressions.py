def test_a_start_time_is_read_in_the_jobs_zone(batch):
    batch.jobs(a="zone: Asia/Tokyo")
    batch.at("01:00", "start a --at \"=Time.parse('08.05.2028 18:30', 'dd.MM.yyyy HH:mm')\"")
    batch.at("12:00")
    assert batch.starts("a") == ["09:30"]


def test_a_parameter_chooses_the_window(batch):
    batch.define("""
        windows:
          early: {open: {from: "03:00", to: "04:00"}}
          late: {open: {from: "20:00", to: "21:00"}}
        jobs:
          a: {command: work, params: {SHIFT: EARLY}, window: "='GLOBAL.' + parameters.SHIFT.toLowerCase()"}
    """)
    batch.at("01:00", "start a --param SHIFT=LATE")
    batch.at("22:00", "start a")
    batch.at("+1 12:00")
    assert batch.starts("a") == ["20:00", "+1 03:00"]


def test_the_highest_priority_is_worked_out_at_submission(batch):
    batch.jobs(a="""max_priority: "=Logic.if(Time.formatNow('H') < 6, 90, 60)" """)
    batch.at("01:00", "start a --priority 80")
    batch.at("07:00")
    assert "60" in batch.refusal("start a --priority 80")
    assert batch.starts("a") == ["01:00"]


def test_an_expression_that_fails_refuses_the_start(batch):
    batch.jobs(a="")
    assert "no parameter WHEN" in batch.refusal("start a --at =parameters.WHEN")
    assert batch.status("a") == "INACTIVE"
