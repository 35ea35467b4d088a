import os
from pathlib import Path

import pytest

from formats.support import Result, files, jil
from nightrun.formats.common.limits import MAX_ERRORS, MAX_FILE_BYTES
from nightrun.formats.load import read


def test_a_folder_is_searched_for_definitions_alone(tmp_path, monkeypatch):
    for name, text in {
        "estate/a.JIL": "insert_job: a command: true",
        "estate/deep/b.Yml": "jobs: {b: {command: x}}",
        "estate/blank.yaml": "# nothing yet",
        "estate/run.sh": "junk",
        "estate/.hidden.jil": "junk",
        "estate/.git/c.yaml": "junk",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "estate/deep/loop").symlink_to(tmp_path / "estate")
    os.mkfifo(tmp_path / "estate/pipe.jil")
    monkeypatch.chdir(tmp_path)
    result = Result(*read([Path("estate"), Path("estate/a.JIL")]))
    assert set(result.jobs) == {"a", "b"}
    assert result.load.paths == (str(tmp_path / "estate"), str(tmp_path / "estate/a.JIL"))
    assert result.load.origins["jobs"]["b"].file == str(tmp_path / "estate/deep/b.Yml")


def test_each_unusable_path_is_reported_as_it_was_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("blank.jil").write_text("/* nothing */")
    with Path("huge.jil").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    _, problems = read([Path(name) for name in ("empty", "blank.jil", "huge.jil", "missing", "x" * 300, "\udcff")])
    assert {problem.file: problem.code for problem in problems} == {
        "empty": "no-definitions",
        "blank.jil": "no-definitions",
        "huge.jil": "too-large",
        "missing": "unreadable",
        "x" * 300: "unreadable",
        "?": "unreadable",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("export.txt", "# note\n/* banner */\ninsert_job: a command: x"),
        ("jobs", "# note\n\njobs:\n  a: {command: x}"),
        ("jobs.conf", "---\njobs:\n  a: {command: x}"),
        ("jobs.json", '{\n\t"jobs": {"a": {"command": "x", "box": null}}\n}'),
    ],
)
def test_a_named_file_may_have_any_extension(name, text):
    assert files({name: text}).jobs["a"].command == "x"


@pytest.mark.parametrize(
    ("content", "line"),
    [(b"\xef\xbb\xbf# one\r\n\xe9", 2), ("jobs:".encode("utf-16"), 1), (b"\n\na\0b", 3)],
)
def test_other_encodings_are_refused(content, line):
    result = files({"jobs.jil": content})
    assert result.errors == [(line, "encoding")]
    assert "save the file as UTF-8" in result.said


def test_a_job_defined_in_two_files_names_both():
    result = files({"one.jil": "\ninsert_job: a command: x", "two.yaml": "jobs: {a: {command: y}}"})
    assert result.errors == [(1, "duplicate")]
    assert "one.jil:2" in result.said
    assert "two.yaml:1" in result.said


def test_a_flood_of_errors_is_cut_short():
    result = jil("insert_job:\n" * (MAX_ERRORS * 2))
    assert len(result.errors) == MAX_ERRORS + 1
    assert result.errors[-1] == (MAX_ERRORS, "too-many-errors")


def test_too_many_definitions_are_refused(monkeypatch):
    monkeypatch.setattr("nightrun.formats.common.findings.MAX_DEFINITIONS", 2)
    assert jil("".join(f"insert_job: j{n} command: x\n" for n in range(5))).errors == [(0, "too-large")]
    assert jil("".join(f"insert_resource: r{n} amount: 1\n" for n in range(5))).errors == [(3, "too-large")]
