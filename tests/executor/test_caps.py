"""How much of the disk output may take."""

import os
import random
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from executor.test_keepers import whole
from nightrun.messages.agent import DiskLow, LogRequest, OutputMissing
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.shim.limits import Limits
from nightrun_executor.shim.spool_writer import SpoolWriter
from nightrun_executor.storage.output import serve
from nightrun_executor.tries import Output

MIB = 2**20
GAP = re.compile(r"\n\[nightrun: ([0-9,]+) bytes of output were not kept\]\n")
MOUNT = 'mkdir "$NIGHTRUN_SPOOL" && mount -t tmpfs -o size=40m spool "$NIGHTRUN_SPOOL" && exec "$@"'


def warnings(rig, kind=OutputMissing):
    return [message for message in rig.heard if isinstance(message, kind)]


@pytest.fixture
def capped(rig):
    rig.variables |= {"NIGHTRUN_MAX_OUTPUT": "1MiB", "PASSWORD": "correct-horse-battery-staple"}
    return rig.up()


@pytest.fixture
def small_disk(rig):
    """With the usual reserve, which is 8 MiB of it."""
    rig.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, "sh"]
    return Path(f"/proc/{rig.up().process.pid}/root{rig.spool}")


def test_output_up_to_the_cap_is_whole(capped):
    assert whole(capped, capped.run(f"yes | head -c {MIB // 2}").try_id) == "y\n" * (MIB // 4)
    assert not warnings(capped)


def test_beyond_the_cap_the_beginning_and_the_end_are_kept_and_a_warning_is_sent(capped):
    printed = "".join(f"{number}\n" for number in range(1, 500_001))
    ended = capped.run("seq 500000; seq 500000 >&2")
    assert (ended.outcome, ended.exit_code) == ("exited", 0)
    for stream in ("stdout", "stderr"):
        beginning, missing, end = GAP.split(whole(capped, ended.try_id, stream))
        assert printed.startswith(beginning) and printed.endswith(end)
        assert min(len(beginning), len(end)) > MIB // 9
        assert len(beginning) + int(missing.replace(",", "")) + len(end) == len(printed)
    assert sum(path.stat().st_size for path in capped.spool.rglob(f"{ended.try_id}.std*")) <= MIB + 100
    assert capped.about(ended.try_id).count("OutputMissing") == 1
    assert capped.about(ended.try_id)[-1] == "Ended"


def test_a_job_that_prints_without_end_is_warned_of_shows_its_latest_and_can_be_killed(capped):
    try_id = capped.start("yes")
    assert capped.until(lambda: warnings(capped))[0].try_id == try_id
    assert capped.prints("echo beside") == "beside\n"
    assert capped.read(try_id).size > MIB // 2
    capped.kill(try_id)
    assert capped.result(try_id).outcome == "killed"
    assert len(warnings(capped)) == 1


def test_no_part_of_a_secret_shows_at_the_cut(capped):
    ended = capped.run('yes "$P" | head -n 100003', secrets={"P": {"env": "PASSWORD"}})
    beginning, _, end = GAP.split(whole(capped, ended.try_id))
    assert set(beginning + end) == {"*", "\n"}


def test_a_jobs_own_file_is_not_cut(capped):
    assert capped.run(f"head -c {3 * MIB} /dev/zero", stdout=">data").outcome == "exited"
    assert (capped.home / "data").stat().st_size == 3 * MIB


def test_output_leaves_the_reserve_alone_and_small_jobs_keep_theirs(rig, small_disk):
    floods = [rig.start("echo first; yes; :") for _ in range(2)]
    [low] = rig.until(lambda: warnings(rig, DiskLow))
    assert low.free > low.reserve == 8 * MIB
    rig.until(lambda: {warning.try_id for warning in warnings(rig)} == set(floods))
    assert rig.prints("echo beside") == "beside\n"
    for try_id in floods:
        assert shutil.disk_usage(small_disk).free > 8 * MIB
        rig.kill(try_id)
        assert rig.result(try_id).outcome == "killed"
        assert rig.read(try_id, length=8).data == b"first\ny\n"


def test_within_the_reserve_jobs_run_and_their_output_is_said_to_be_missing(rig, small_disk):
    (small_disk / "ballast").write_bytes(bytes(33 * MIB))
    go = rig.fifo()
    ended = rig.run("seq 1000")
    assert (ended.exit_code, GAP.fullmatch(whole(rig, ended.try_id))[1]) == (0, "3,893")
    assert "nearly full" in warnings(rig)[0].reason
    (rig.home / "broken").write_text("no-such-program")
    assert rig.run("true", profile="broken").outcome == "not_started"
    later = rig.start("echo lost; read x <go; seq 1000")
    rig.until(lambda: later in {warning.try_id for warning in warnings(rig)})
    (small_disk / "ballast").unlink()
    go()
    rig.result(later)
    assert whole(rig, later).endswith("998\n999\n1000\n")


def test_a_try_whose_own_file_would_take_the_reserve_fails(rig, small_disk):
    ended = rig.run(f"head -c {60 * MIB} /dev/zero >/dev/stdout", stdout=f"{rig.spool}/data")
    assert (ended.outcome, ended.exit_code) == ("bad_output", 0)
    assert ended.detail == "its output file is not whole: the disk is down to the agent's reserve"
    [warning] = warnings(rig)
    assert "(8 MiB)" in warning.reason and "--disk-reserve" in warning.reason
    assert shutil.disk_usage(small_disk).free > 8 * MIB


@pytest.mark.parametrize("command", ["while :; do yes; done", f"trap '' TERM; head -c {60 * MIB} /dev/zero; true"])
def test_a_try_that_floods_its_own_file_directly_is_stopped_and_gives_the_room_back(rig, small_disk, command):
    ended = rig.run(f"echo first; {command}", stdout=f"{rig.spool}/data")
    assert ended.outcome == "bad_output"
    assert ended.detail == "its output file is not whole: the disk is down to the agent's reserve"
    [warning] = warnings(rig)
    assert "(8 MiB)" in warning.reason and "--disk-reserve" in warning.reason
    assert shutil.disk_usage(small_disk).free > 8 * MIB
    assert rig.read(ended.try_id, length=6).data == b"first\n"


@pytest.mark.parametrize("command", ["echo posted", "echo posted >/dev/stdout"])
def test_within_the_reserve_a_small_own_file_is_whole_and_fails_no_try(rig, small_disk, command):
    (small_disk / "ballast").write_bytes(bytes(33 * MIB))
    assert rig.prints(command, stdout=f"{rig.spool}/log") == "posted\n"
    assert not warnings(rig)


@pytest.mark.parametrize("seed", range(40))
def test_any_output_is_served_at_its_true_offsets_with_secrets_hidden(tmp_path, seed):
    chance = random.Random(seed)
    secret = b"S" * chance.randint(8, 300)
    lines = [chance.choice([secret, b"%d" % number]) for number in range(chance.randint(0, 400))]
    printed, path, notices = b"".join(line + b"\n" for line in lines), tmp_path / "stdout", []
    limits, disk = Limits(cap=chance.choice([2**13, 2**16]), reserve=0), os.open(tmp_path, os.O_RDONLY)
    reading, writing = os.pipe()
    at = 0
    while at < len(printed):
        # Each writer is a keeper that relieves the last.
        with closing(SpoolWriter(str(path), limits, disk, notices.append, is_new=False)) as writer:
            end = at + os.write(writing, printed[at : at + chance.randint(1, 5000)])
            while at < end:
                at += writer.take(reading)
    for descriptor in (reading, writing, disk):
        os.close(descriptor)
    offset, gaps, expected = 0, 0, printed.replace(b"S", b"*")
    while offset < len(printed):
        request = LogRequest(id="r", try_id="1-1-1", stream="stdout", offset=offset, length=chance.randint(1, 3000))
        reply = serve(request, Output(), path, True, Masks({"P": secret}, {}))
        assert reply.size == len(printed)
        assert reply.resumes or (reply.data and reply.data == expected[offset : offset + len(reply.data)])
        offset, gaps = reply.resumes or offset + len(reply.data), gaps + bool(reply.resumes)
    assert gaps == bool(notices) == (len(printed) > limits.cap // 2)
