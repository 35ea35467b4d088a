import shutil
import sqlite3
from contextlib import closing


def test_old_output_is_removed_and_recent_output_stays(rig):
    old, recent = rig.up().run("echo old"), rig.run("echo recent")
    rig.crash()
    with closing(sqlite3.connect(rig.spool / "journal.db")) as journal, journal:
        journal.execute("UPDATE finished SET at = at - 91 * 86400 WHERE id = ?", (old.try_id,))
    rig.up()
    rig.until(lambda: "output_pruned" in rig.log)
    assert not list(rig.spool.rglob(f"{old.try_id}.*"))
    assert "keeps output for 90d" in rig.read(old.try_id).error
    assert rig.read(recent.try_id).data == b"recent\n"


def test_an_executor_refuses_a_journal_that_was_put_back_from_an_older_copy(rig):
    rig.up().crash()
    shutil.copytree(rig.spool, rig.folder / "copy", ignore=shutil.ignore_patterns("unassigned", "keepers"))
    rig.up()
    rig.run("true")
    rig.crash()
    shutil.rmtree(rig.spool)
    (rig.folder / "copy").rename(rig.spool)
    for links in rig.links.values():
        links.heartbeat("agent:localhost", 0)
    rig.process = rig.spawn()
    rig.flush()
    assert rig.process.wait(60) == 1
    assert "is older than what agent localhost has reported" in rig.log
