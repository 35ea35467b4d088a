import subprocess
import sys
from datetime import timedelta
from pathlib import Path

MOUNT = 'mkdir "$NIGHTRUN_SPOOL" && mount -t tmpfs -o size=4m spool "$NIGHTRUN_SPOOL" && exec "$@"'


def test_a_try_waits_for_room_in_the_spool_and_fails_only_when_it_is_too_late(rig):
    rig.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, "sh"]
    rig.up()
    ballast = Path(f"/proc/{rig.process.pid}/root{rig.spool}/ballast")
    ballast.write_bytes(bytes(3 * 2**20))
    patient, hasty = rig.start("echo once >>ran"), rig.start("echo never >>ran", within=timedelta(seconds=1))
    refused = rig.result(hasty)
    assert (refused.outcome, refused.detail) == ("not_started", f"the disk of {rig.spool} is full")
    assert not rig.about(patient)
    assert rig.log.count("spool_full") == 1
    ballast.unlink()
    assert rig.result(patient).exit_code == 0
    assert (rig.home / "ran").read_text() == "once\n"


def test_a_service_works_on_when_its_log_has_no_room():
    program = """
import logging, structlog
from nightrun.runtime.process import run_service

async def main():
    structlog.get_logger().error("our own")
    logging.error("a library")
    print("went on")

run_service("test", main)
"""
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=full, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"went on\n")
