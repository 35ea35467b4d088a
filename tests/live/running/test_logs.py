import random

from live.waiting import PATIENCE


def test_binary_output_reaches_another_host_byte_for_byte(nightrun, jobs):
    output = random.Random(1).randbytes(5_000_001)
    (jobs.folder / "output").write_bytes(output)
    jobs.define(dump="cat @DIR/output; echo oops >&2")
    remote = {
        "NIGHTRUN_HOME": str(jobs.folder / "no home"),
        "NIGHTRUN_URL": nightrun.connection["url"],
        "NIGHTRUN_TOKEN": nightrun.connection["token"],
    }
    nightrun.cli("start", jobs.dump, "--wait", **remote)
    assert nightrun.cli_bytes("logs", jobs.dump, **remote) == output
    assert nightrun.cli("logs", jobs.dump, "--stderr", **remote) == "oops\n"
    assert not (jobs.folder / "no home").exists()


def test_an_earlier_run_keeps_its_output(nightrun, jobs):
    jobs.define(count="@MARK; grep -c . @DIR/marks")
    first, _ = (nightrun.json("start", jobs.count, "--wait")["run"] for _ in range(2))
    assert nightrun.cli("logs", jobs.count) == "2\n"
    assert nightrun.cli("logs", jobs.count, "--run", first) == "1\n"


def test_follow_prints_output_as_it_comes_and_ends_with_the_job(nightrun, jobs):
    jobs.define(talk="echo before; @GATE; echo after")
    nightrun.do("start", jobs.talk)
    following = nightrun.begin("logs", "-f", jobs.talk)
    assert following.stdout.readline() == b"before\n"
    jobs.open_gate()
    assert following.communicate(timeout=PATIENCE) == (b"after\n", b"")
    assert following.returncode == 0


def test_a_job_that_never_ran_has_no_output(nightrun, jobs):
    jobs.define(idle="exit 0")
    assert "has not started" in nightrun.cli("logs", jobs.idle, status=1)
