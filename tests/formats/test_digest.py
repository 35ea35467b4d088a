import os

import pytest

from formats.support import write_files, xml_job
from nightrun.formats.digest import WORTH_A_DIGEST, digest_of
from nightrun.formats.maps.names import NameMap

LARGE = "insert_job: a\ncommand: x\n" + "\n" * WORTH_A_DIGEST


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path / "jobs", {"a.jil": LARGE, "b.yaml": "jobs: {b: {command: x}}", "notes.md": "one"})
    return tmp_path / "jobs"


@pytest.mark.parametrize(
    "change", [{"b.yaml": "jobs: {b: {command: y}}"}, {"deep/C.JIL": "delete_job: a"}, {"old.zip": ""}]
)
def test_a_change_that_a_reading_would_see_changes_the_digest(folder, change):
    before = digest_of([folder])
    write_files(folder, change)
    assert digest_of([folder]) not in (before, None)


def test_other_files_do_not_count(folder):
    before = digest_of([folder])
    write_files(folder, {"notes.md": "two", "pom.xml": "<a/>", ".git/b.yaml": ""})
    assert digest_of([folder]) == before is not None


def test_names_order_and_maps_count(folder, tmp_path):
    write_files(tmp_path, {"map.yaml": "jobs: {a: b}"})
    a, b, first_map = folder / "a.jil", folder / "b.yaml", NameMap.read(tmp_path / "map.yaml")
    write_files(tmp_path, {"map.yaml": "jobs: {a: c}"})
    digests = [digest_of([a, b]), digest_of([b, a]), digest_of([folder]), digest_of([folder], first_map)]
    digests.append(digest_of([folder], NameMap.read(tmp_path / "map.yaml")))
    b.rename(folder / "c.yaml")
    assert len({*digests, digest_of([folder])} - {None}) == 6


def test_there_is_none_where_it_would_not_cover_all_that_is_read(folder, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert digest_of([folder, tmp_path / "pipe"]) is None
    assert digest_of([folder, tmp_path / "missing.jil"]) is None
    write_files(folder, {"c.job.xml": xml_job()})
    assert digest_of([folder]) is None
