import pytest

from nightrun import topics
from nightrun.formats.load import read
from nightrun.messages.services import Perform
from rules.support import parse


def test_the_installation_s_grants_add_to_a_running_job_s_own(batch):
    batch.jobs(a="grants: [set]", b="", c="")
    batch.at("01:00", "start a")
    batch.define("installation: {grants: [hold], retry: {tries: 2}}", file="site")
    run = batch.world.night.jobs["a"].run
    for number, line in enumerate(["set X=1", "hold b", "ice c"]):
        batch.world.tell(topics.DEPENDENCIES, Perform(id=f"j{number}", by="a", action=parse(line), as_run=run))
    assert "X" in batch.world.night.globals
    assert (batch.status("b"), batch.status("c")) == ("ON_HOLD", "INACTIVE")


@pytest.mark.parametrize("setting", ["grants: [apply]", "grants: {tries: 2}", "retry: [set]"])
def test_a_bad_setting_is_an_error_at_its_line(tmp_path, setting):
    (path := tmp_path / "site.yaml").write_text(f"installation:\n  {setting}\n")
    assert {(problem.line, problem.severity) for problem in read([path])[1]} == {(2, "error")}
