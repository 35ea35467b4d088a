import os

import pytest

from nightrun_gateway.watching import arrivals
from nightrun_gateway.watching.arrivals import Arrivals
from nightrun_gateway.watching.debounce import Debouncer
from nightrun_gateway.watching.matching import BadPatternError, Matcher


def names(listing):
    return [path.rpartition("/")[2] for path in listing.files]


def drop(folder, name, at):
    (folder / name).write_text(name)
    os.utime(folder / name, (at, at))


def test_a_quick_delete_and_recreate_is_one_change():
    files = Debouncer(1, 2, {"a": "old"})
    for now, found in enumerate([{}, {}, {"a": "half"}, {"a": "new"}]):
        files.see(found, now)
        assert (files.settled, files.rests) == ({"a": "old"}, 0)
    files.see({"a": "new"}, 4)
    assert (files.settled, files.rests, files.moving) == ({"a": "new"}, 1, {})


def test_regular_files_that_match_are_listed_oldest_first_once_still(tmp_path):
    for name, at in {"a.csv": 30, "b.csv": 4, "c.txt": 1, "\udcff.csv": 2}.items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (at, at))
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "link.csv").symlink_to("a.csv")
    source = Arrivals(str(tmp_path), r"\.csv", {})
    assert names(source.look(0)) == []
    assert names(listing := source.look(1)) == ["b.csv", "a.csv"]
    assert listing.misnamed == 1


def test_a_listed_file_stays_as_it_was_while_it_changes_even_through_a_restart(tmp_path):
    drop(tmp_path, "a", 1)
    source = Arrivals(str(tmp_path), None, {})
    source.look(0)
    listed = source.look(1).files
    drop(tmp_path, "a", 2)
    source = Arrivals(str(tmp_path), None, listed)
    assert source.look(2).files == listed
    assert source.look(3).files.keys() == listed.keys() and source.look(3).files != listed
    (tmp_path / "a").unlink()
    assert source.look(4).files == {}


def test_an_older_newcomer_pushes_no_file_out_of_a_full_list(tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "MAX_FILES", 2)
    source = Arrivals(str(tmp_path), None, {})
    for now, name in enumerate("cba"):
        drop(tmp_path, name, 10 - now)
        source.look(now)
    assert (names(listing := source.look(3)), listing.waiting) == (["b", "c"], 1)
    (tmp_path / "b").unlink()
    assert names(source.look(4)) == ["a", "c"]


@pytest.mark.parametrize(("regex", "reason"), [("(a+)+$", "simplify"), ("(", "unterminated")])
def test_a_regex_that_is_endless_or_wrong_is_reported(regex, reason):
    with pytest.raises(BadPatternError, match=reason):
        Matcher(regex).matching(["a" * 80 + "!"])


def test_a_file_whose_writer_only_pauses_is_not_taken_until_it_is_closed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "inbox").symlink_to("real")
    (tmp_path / "real/read").write_text("whole")
    source = Arrivals(str(tmp_path / "inbox"), None, {})
    with (tmp_path / "real/half").open("wb", buffering=0) as half, (tmp_path / "real/read").open():
        half.write(b"the first rows")
        *_, listing = (source.look(now) for now in range(5))
        assert (names(listing), listing.unclosed) == (["read"], [str(tmp_path / "inbox/half")])
    listing = source.look(5)
    assert (sorted(names(listing)), listing.unclosed) == (["half", "read"], [])
