"""How a deadline at a time of day is written."""

import pytest
from pydantic import ValidationError

from formats.support import jil_job
from nightrun.formats.jil.writer import write_jil
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from rules.support import Batch


def job(time, **keys):
    return Job.model_validate({"command": "x", "warn": {"must_complete": time}, **keys})


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("6:00", "06:00"),
        (" At  06:00:00", "06:00"),
        ("at 6:00:30", "at 06:00:30"),
        ("71:59", "71:59"),
        ("0:00", "00:00"),
    ],
)
def test_it_is_stored_in_one_spelling_and_jil_can_say_it(written, stored):
    assert job(written) == job(stored)
    assert job(written).model_dump(mode="json")["warn"]["must_complete"] == stored
    text = write_jil(Definitions(jobs={"a": job(written)}))
    assert f'nightrun_must_complete: "{stored}"' in text
    assert "cannot say" not in text


@pytest.mark.parametrize("written", ["72:00", "6:60", "at six", "6:0", "-1:00", "6am"])
def test_what_is_no_time_of_day_is_refused(written):
    with pytest.raises(ValidationError, match="a time of day"):
        job(written)


def test_three_numbers_are_a_duration_which_needs_a_schedule():
    assert job("06:00:00", schedule={"cron": "0 1 * * *"}) == job("6h", schedule={"cron": "0 1 * * *"})
    with pytest.raises(ValidationError, match="give a time of day, such as 06:00"):
        job("06:00:00")


def test_in_jil_a_job_has_one_deadline_of_a_kind(tmp_path):
    timed = 'date_conditions: 1  start_times: "01:00"  must_start_times: +5'
    assert jil_job(f'{timed}  nightrun_must_start: "06:00"').errors == [(2, "conflict")]
    batch = Batch(tmp_path)
    batch.define(f"insert_job: a  command: x  machine: localhost  {timed}")
    for update, stored in (('nightrun_must_start: "06:00"', "06:00"), ("must_start_times: +9", "9m")):
        batch.define(f"update_job: a  {update}", file="update")
        assert batch.world.night.job("a").warn.model_dump()["must_start"] == stored
