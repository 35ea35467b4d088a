"""A JS7 workflow, with real processes."""

from formats.js7 import fork, lock, run, shell, workflow
from live.waiting import until


def test_a_failed_branch_under_a_lock_is_resumed_after_a_crash(nightrun, tmp_path):
    gate, seen = tmp_path / "gate", tmp_path / "seen"
    jobs = {
        "a": shell('echo word=hello >> "$JS7_RETURN_VALUES"'),
        "b": shell(f'test -e {gate} && echo "$SAID" > {seen}', {"env": {"SAID": "$word ++ '!'"}}),
        "c": shell("true"),
    }
    (tmp_path / "forked.workflow.json").write_text(workflow(run("a"), lock("ours", fork(run("b"), run("c"))), **jobs))
    (tmp_path / "ours.lock.json").write_text("{}")
    nightrun.cli("apply", tmp_path)
    nightrun.cli("order", "forked", "--id", "o", "--wait", status=1)
    nightrun.kill("dependencies")
    gate.touch()
    nightrun.cli("resume-order", "forked", "o")
    orders = until(lambda: nightrun.get("orders", pattern="forked"), lambda rows: all(row["end"] for row in rows))
    assert ({order["status"] for order in orders}, seen.read_text()) == ({"SUCCESS"}, "hello!\n")
