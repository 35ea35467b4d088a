"""A run whose globals are too large to send fails, and nothing else does."""

from nightrun.messages.commands import SetGlobal
from nightrun_simulator.scenario import take_step
from rules.support import Batch

NAMES = [f"G{number}" for number in range(86)]
COMMAND = "command: 'echo " + " ".join(f"$${name}" for name in NAMES) + "'"


def set_all(batch: Batch, size: int) -> None:
    for name in NAMES:
        take_step(batch.world, f"set {name}=…", lambda _, name=name: SetGlobal(name=name, value="x" * size))


def test_it_fails_as_it_is_submitted(batch: Batch) -> None:
    batch.jobs(large=COMMAND, other="")
    set_all(batch, 99_000)
    batch.do("start large", "start other")
    batch.at("00:05")
    assert batch.status("large", "other") == "FAILURE SUCCESS"
    assert batch.starts("large") == []
    assert "8,514,000 bytes" in next(n.message for n in batch.world.notifications if n.job == "large")


def test_it_fails_if_they_grow_while_it_waits(batch: Batch) -> None:
    batch.jobs(large=COMMAND)
    set_all(batch, 1)
    batch.do("pause", "start large")
    set_all(batch, 99_000)
    batch.do("resume")
    batch.at("00:05")
    assert batch.status("large") == "FAILURE"
    assert batch.starts("large") == []
