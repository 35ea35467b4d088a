import os
import time
from datetime import timedelta

import pytest

from nightrun.model.watch import Watch


def waiting(agent, watch, **fields):
    try_id = agent.start("", watch=watch, **fields)
    agent.until(lambda: b"Waiting until" in agent.read(try_id).data)
    return try_id


def found(agent, try_id):
    ended = agent.result(try_id)
    assert (ended.outcome, ended.exit_code, agent.read(try_id, "stderr").data) == ("exited", 0, b"")
    return ended.values["WATCHED_FILE"]


def test_each_kind_of_change_picks_its_own_file(agent, tmp_path):
    for name in ("big", "bit", "cut", "old", "redone"):
        (tmp_path / name).write_text("0123456789")
    watches = {
        "big": Watch(file=f"{tmp_path}/bi?", until="grown", by_percent=50),
        "cut": Watch(file=f"{tmp_path}/???", until="shrunk", by=5),
        "old": Watch(file=f"{tmp_path}/old", until="gone"),
        "redone": Watch(file=f"{tmp_path}/re*", until="changed"),
        "full.csv": Watch(file=f"{tmp_path}/*.csv", min_size=3, steady=0.5),
        "a/b/deep.txt": Watch(file=f"{tmp_path}/*.txt", recursive=True, owner=str(os.geteuid())),
    }
    tries = {name: waiting(agent, watch) for name, watch in watches.items()}
    assert not agent.results.keys() & tries.values()
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "old").unlink()
    contents = {"bit": 11, "big": 20, "cut": 2, "redone": 10, "a.csv": 2, ".b.csv": 9, "full.csv": 3, "a/b/deep.txt": 0}
    for name, size in contents.items():
        (tmp_path / name).write_text("x" * size)
    assert {name: found(agent, each) for name, each in tries.items()} == {name: f"{tmp_path}/{name}" for name in tries}
    assert f"Found {tmp_path}/full.csv (3 bytes)" in agent.read(tries["full.csv"]).data.decode()


@pytest.mark.parametrize(
    ("name", "until", "code"),
    [("x", "present", 0), ("y", "present", 1), ("x", "gone", 1), ("y*", "gone", 0), ("no/y*", "gone", 1)],
)
def test_a_single_look(agent, tmp_path, name, until, code):
    (tmp_path / "x").touch()
    assert agent.run("", watch=Watch(file=f"{tmp_path}/{name}", until=until, wait=False)).exit_code == code


def test_the_path_takes_the_profiles_variables_and_globals_as_text(agent, tmp_path):
    odd = "a [1] $(b) \\ 'c'"
    (tmp_path / "profile").write_text(f"set -eu; IN={tmp_path}; PATH=/nowhere")
    (tmp_path / f"{odd}.é").touch()
    watch = Watch(file="$IN/$${ODD}.?", wait=False)
    try_id = agent.start("", watch=watch, profile=f"{tmp_path}/profile", globals={"ODD": odd})
    assert found(agent, try_id) == f"{tmp_path}/{odd}.é"
    assert "ODD is not set" in agent.run("", watch=watch).detail


def test_a_file_that_is_there_must_be_steady_unless_it_is_trusted(agent, tmp_path):
    (tmp_path / "x").touch()
    watch = Watch(file=f"{tmp_path}/x", steady="1h")
    assert agent.run("", watch=watch, timeout=timedelta(seconds=0.3)).outcome == "timed_out"
    said = agent.prints("", watch=watch.model_copy(update={"trust_existing": True}))
    assert said.endswith(f"Found {tmp_path}/x (0 bytes), which was there at the start\n")
    assert "steady" not in said.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        ("echo more >>x", {}),
        ("echo more >>x", {"steady": "3s", "trust_existing": True}),
        ("echo new >y; touch -r x y; mv y x", {"steady": "3s"}),
    ],
)
def test_a_file_that_is_still_being_written_is_not_taken(agent, tmp_path, change, keys):
    (tmp_path / "x").write_text("old\n")
    writer = agent.start(f"cd {tmp_path}; while :; do {change}; sleep 0.1; done")
    watch = Watch(file=f"{tmp_path}/x", **keys)
    try_id, began = waiting(agent, watch), time.monotonic()
    agent.until(lambda: try_id in agent.results or time.monotonic() > began + 4.5)
    agent.kill(writer)
    assert try_id not in agent.results
    assert found(agent, try_id) == f"{tmp_path}/x"


def test_a_folder_is_not_the_file(agent, tmp_path):
    (tmp_path / "archive").mkdir()

    def look(name, **fields):
        return agent.run("", watch=Watch(file=f"{tmp_path}/{name}", wait=False, **fields))

    assert [look("*").exit_code, look("a*", recursive=True).exit_code, look("*", until="gone").exit_code] == [1, 1, 0]
    assert b"is a folder" in agent.read((named := look("archive")).try_id, "stderr").data
    assert [named.exit_code, look("archive", until="gone").exit_code] == [1, 1]
    try_id = waiting(agent, Watch(file=f"{tmp_path}/*", steady=0.5))
    (tmp_path / "feed").touch()
    assert found(agent, try_id) == f"{tmp_path}/feed"
    assert "(0 bytes), steady for" in agent.read(try_id).data.decode()


def test_a_broken_link_and_a_name_with_a_line_break_are_not_gone(agent, tmp_path):
    (tmp_path / "lock").symlink_to("1234")
    (tmp_path / "a\nb").touch()
    for name in ("lock", "a*"):
        assert agent.run("", watch=Watch(file=f"{tmp_path}/{name}", until="gone", wait=False)).exit_code == 1


def test_a_file_that_was_out_of_sight_has_not_changed(agent, tmp_path):
    (folder := tmp_path / "share").mkdir()
    (folder / "old").touch()
    try_id = waiting(agent, Watch(file=f"{folder}/*", until="changed"))
    agent.prints(f"cd {tmp_path}; mv share away; sleep 2.5; touch away/new; mv away share")
    assert found(agent, try_id) == f"{folder}/new"


@pytest.mark.parametrize("shell", ["sh", "bash", "ksh"])
def test_a_path_with_a_variable_that_is_not_set_is_not_watched(agent, shell):
    ended = agent.run("", watch=Watch(file="/var/$INBOX/lock", until="gone"), shell=shell)
    assert (ended.outcome, "INBOX" in ended.detail) == ("not_started", True)


def test_an_unknown_owner_fails_at_once(agent):
    assert agent.run("", watch=Watch(file="x", owner="no-such-account")).exit_code == 2


def test_watchers_are_adopted_and_can_be_killed(rig):
    rig.up()
    kept, killed = waiting(rig, Watch(file="~/x")), waiting(rig, Watch(file="never"))
    rig.crash()
    rig.up().kill(killed)
    (rig.home / "x").touch()
    assert (found(rig, kept), rig.result(killed).outcome) == (f"{rig.home}/x", "killed")


def test_a_file_is_not_gone_while_its_folder_is_missing(agent, tmp_path):
    try_id = waiting(agent, Watch(file=f"{tmp_path}/share/lock", until="gone"))
    agent.until(lambda: b"is missing" in agent.read(try_id).data)
    assert try_id not in agent.results
    (tmp_path / "share").mkdir()
    assert found(agent, try_id) == f"{tmp_path}/share/lock"


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("f[0-9].csv", "f1.csv", True),
        ("f[0-9].csv", "f[0-9].csv", True),
        ("f[0-9].csv", "fa.csv", False),
        ("f[!0-9]*", "fa.csv", True),
        ("f[1]*", "f[1].csv", True),
        ("f[", "f[", True),
    ],
)
def test_brackets_match_as_in_a_shell_and_also_themselves(agent, tmp_path, pattern, name, matches):
    (tmp_path / name).touch()
    watches = (Watch(file=f"{tmp_path}/{pattern}", until=until, wait=False) for until in ("present", "gone"))
    assert [agent.run("", watch=watch).exit_code == 0 for watch in watches] == [matches, not matches]
