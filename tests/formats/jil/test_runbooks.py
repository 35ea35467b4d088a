import pytest

from nightrun.formats.jil.writer import LEFT_OUT, write_jil
from nightrun.formats.load import load_or_refuse
from nightrun.model.estate import Definitions
from nightrun.model.job import Job


@pytest.mark.parametrize("notes", ["Call the desk", 'First: say "stop".\n\n# Then\ncommand: wait /* long */\n'])
def test_a_runbook_and_notes_come_back_from_jil(tmp_path, notes):
    job = Job(command="load", agent="one", runbook="https://wiki.example.org/a?b=c#d", notes=notes)
    (path := tmp_path / "jobs.jil").write_text(write_jil(Definitions(jobs={"load": job})))
    assert LEFT_OUT not in path.read_text()
    assert load_or_refuse([path], []).definitions.jobs["load"] == job
