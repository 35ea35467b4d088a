"""A JS7 export in a hot folder."""

import pytest

from formats.js7 import shell, workflow, zipped
from gateway.test_hot_folder_steps import Folder

WORKFLOW, SCRIPT = workflow(a=shell("##!include s")), '{"script": "old"}'


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_an_old_copy_in_an_archive_starts_nothing(folder):
    (folder.path / "x.zip").write_bytes(zipped({"w.workflow.json": WORKFLOW, "s.script.json": SCRIPT}))
    assert (folder.load(), folder.commands) == ([("x.zip", "not-read")], {})


def test_a_workflow_waits_for_a_part_that_is_being_replaced(folder):
    folder.load({"w.workflow.json": WORKFLOW, "s.script.json": SCRIPT})
    folder.load({"s.script.json": None}, moving=["s.script.json"])
    assert folder.commands["w/a"] == "old"
    folder.load({"s.script.json": '{"script": "new"}'})
    assert folder.commands["w/a"] == "new"


def test_no_team_can_give_a_part_to_anothers_workflow(folder):
    (folder.path / "hr").mkdir()
    folder.load({"teams.yaml": f"teams: {{hr: {{folders: [{folder.path}/hr]}}}}"})
    assert ("w.workflow.json", "forbidden") in folder.load({"w.workflow.json": WORKFLOW, "hr/s.script.json": SCRIPT})
    assert not folder.estate.jobs
