"""JobScheduler's `enabled`, when the file of a loaded job is edited."""

import pytest

from formats.support import write_files, xml_job

CHAIN = '<job_chain><job_chain_node state="a" job="j" next_state="end"/><job_chain_node state="end"/></job_chain>'


def apply(batch, when, attributes, inside='<run_time absolute_repeat="01:00"/>'):
    write_files(batch.folder, {"j.job.xml": xml_job(inside, attributes), "c.job_chain.xml": CHAIN})
    batch.at(when, f"apply {batch.folder}")


@pytest.mark.parametrize("disabled", ['enabled="no"', 'tasks="0"'])
@pytest.mark.parametrize("when", ["01:00:30", "01:30"])
def test_an_edit_disables_and_enables_a_job(batch, disabled, when):
    apply(batch, "00:30", "")
    apply(batch, when, disabled)
    batch.at("03:15")
    assert (batch.status("j"), batch.ends("j")) == ("ON_HOLD", ["01:01"])
    apply(batch, "03:30", "")
    batch.at("04:30")
    assert batch.starts("j") == ["01:00", "04:00"]


def test_orders_wait_for_it_and_go_on(batch):
    apply(batch, "00:30", 'order="yes"', "")
    apply(batch, "00:40", 'order="yes" enabled="no"', "")
    batch.at("01:00", "order c")
    apply(batch, "02:00", 'order="yes"', "")
    batch.at("03:00")
    assert batch.starts("j") == ["02:00"]


def test_another_edit_leaves_an_operators_choice_alone(batch):
    apply(batch, "00:30", 'enabled="no"')
    batch.do("off-hold j")
    apply(batch, "00:40", 'enabled="no" title="new"')
    batch.at("01:30")
    assert batch.starts("j") == ["01:00"]
