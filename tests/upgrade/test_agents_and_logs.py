"""Today's services on a home that the release has made, with an agent that is still the release's."""

import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import until
from nightrun.version import VERSION

MIB = 2**20


@pytest.fixture(scope="module")
def today(released_python, tmp_path_factory):
    home = tmp_path_factory.mktemp("mixed") / "home"
    old, new = Installation(home, released_python), Installation(home)
    try:
        old.up()
        old.http.close()
        old.cli("down")
        new.up()
        yield new
    finally:
        new.http.close()
        new.cli("down")


def test_an_agent_of_the_release_runs_what_it_can_and_is_sent_nothing_else(today, released_python, tmp_path):
    jobs, old = Jobs(today, tmp_path), Installation(today.home.path, released_python)
    variables = dict(word.split("=", 1) for word in shlex.split(today.cli("add-agent", "elder")))
    with today.home.log_file("released").open("ab") as log:
        executor = old.begin("serve", "executor", stdout=log, stderr=log, **variables)
    try:
        until(lambda: today.log("released", event="service_ready"))
        jobs.apply("""
jobs:
  @modern: {command: "@MARK", agent: elder, shell: bash}
  @plain: {command: "@MARK; echo plain", agent: elder, condition: f(@modern)}
""")
        today.do("start", jobs.modern)
        today.wait(jobs.plain, "SUCCESS")
        [run] = [row for row in today.get("runs") if row["job"] == jobs.modern]
        assert (
            run["message"] == "agent elder has Nightrun 0.1.0, which cannot read this start's shell: upgrade the agent"
        )
        assert today.cli("logs", jobs.plain) == "plain\n"
        assert today.log("released", event="message_dropped") == []
        assert {row["agent"]: row["version"] for row in today.json("agents")} == {
            "elder": "0.1.0",
            "localhost": VERSION,
        }
        assert "0.1.0" in today.cli("agents")
        assert f"agent elder has Nightrun 0.1.0, and the scheduler has {VERSION}" in today.cli("doctor")
    finally:
        executor.terminate()
        executor.wait()
    with today.agent("elder"):
        today.do("start", jobs.modern)
        today.wait(jobs.modern, "SUCCESS")
        assert f"the scheduler and its agents have Nightrun {VERSION}" in today.cli("doctor")


def test_reading_logs_again_and_again_takes_a_bounded_part_of_kafka(today, tmp_path):
    jobs = Jobs(today, tmp_path)
    jobs.define(large=f"head -c {30 * MIB} /dev/urandom")
    today.do("start", jobs.large)
    today.wait(jobs.large, "SUCCESS")
    sizes, done = [], threading.Event()

    def measure():
        while not done.wait(0.05):
            with suppress(FileNotFoundError):
                sizes.append(sum(file.stat().st_blocks * 512 for file in today.home.kafka.glob("data/*.log-re*/*")))

    with ThreadPoolExecutor(5) as pool:
        pool.submit(measure)
        try:
            lengths = list(pool.map(lambda _: len(today.cli_bytes("logs", jobs.large)), range(4)))
        finally:
            done.set()
    assert lengths == [30 * MIB] * 4
    assert MIB < max(sizes) < 36 * MIB
