import pytest

from formats.support import files, jil
from nightrun.model.job import Job

NESTED = """
insert_job: outer  job_type: BOX
insert_job: inner  job_type: BOX  box_name: outer
insert_job: a  box_name: inner  command: true
insert_job: moved  box_name: inner  command: true
update_job: moved  box_name:
"""


def test_an_update_changes_only_what_it_gives_also_from_a_later_file():
    result = files(
        {
            "1.jil": "insert_job: a  command: old  machine: m  condition: s(x)  envvars: A=1",
            "2.jil": "update_job: a  job_type: c  command: new  condition:  envvars: B=2",
        }
    )
    assert (result.jobs["a"], result.problems) == (Job(command="new", agent="m", env={"B": "2"}), [])


def test_deleting_a_box_alone_frees_its_members():
    result = jil(NESTED + "delete_job: inner")
    assert {name: job.box for name, job in result.jobs.items()} == {"outer": None, "a": None, "moved": None}
    assert not result.load.deletions


def test_delete_box_takes_its_contents_at_every_depth():
    result = jil(NESTED + "delete_box: outer")
    assert list(result.jobs) == list(result.load.origins["jobs"]) == ["moved"]


def test_a_deleted_name_is_free_again():
    assert jil("insert_job: a command: 1\ndelete_job: a\ninsert_job: a command: 2").jobs["a"].command == "2"


def test_deleting_other_jobs_is_left_to_whoever_applies_the_load():
    deletions = jil("delete_job: a\ndelete_box: b").load.deletions
    assert [(d.job, d.with_members, d.origin.line) for d in deletions] == [("a", False, 1), ("b", True, 2)]


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("delete_job: other  update_job: other  command: x", "not-in-files"),
        ("override_job: other delete", "not-in-files"),
        ("rename_job: other  new_name: b", "not-in-files"),
        ("rename_job: a  new_name: b", "unsupported"),
        ("update_job: a  job_type: BOX", "conflict"),
        ("delete_box: a", "not-a-box"),
        ("insert_job: a  command: again", "duplicate"),
        ("insert_global: X  value: 1", "unknown-key"),
        ("insert_machine: m  max_lod: 1", "unknown-key"),
    ],
)
def test_statements_that_are_refused(statement, code):
    assert jil(f"insert_job: a  command: true\n{statement}").errors == [(2, code)]


def test_a_plain_machine_is_an_agent():
    result = jil("insert_machine: m  type: a  port: 7520\nmax_load: 10")
    assert (list(result.load.definitions.agents), result.errors) == (["m"], [])
    assert result.load.definitions.agents["m"].max_load == 10


def test_other_subcommands_are_passed_over_with_a_warning():
    result = jil("insert_xinst: PRD  xtype: a\ninsert_job: a  command: true")
    assert (list(result.jobs), result.warnings) == (["a"], [(1, "unsupported")])
