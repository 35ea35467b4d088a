"""Jobs that are sure to be at work when a fault strikes, and that write down what they do."""

from chaos.ledger import Ledger
from containers.judge import harm
from containers.stack import Stack
from infra.support import until

_LANES, _STEPS = 4, 10
_VOLUME = "/var/lib/nightrun"


class Batch:
    """Lanes of short jobs, each after the one before, beside a long one that runs until it is let go."""

    def __init__(self, stack: Stack, name: str) -> None:
        self._stack, self._name = stack, name
        volume = stack.volume("executor")
        self._ledger, self._gate = Ledger(volume / f"{name}.ledger"), volume / f"{name}.gate"
        self._ledger.path.chmod(0o666)
        self.long = f"{name}_long"
        self.jobs = {self.long: self._job(f"until [ -e {_VOLUME}/{self._gate.name} ]; do sleep 0.2; done", None)}
        for lane in range(_LANES):
            before = None
            for step in range(_STEPS):
                self.jobs[job := f"{name}_{lane}_{step}"] = self._job(f"sleep 0.{3 + 2 * lane}", before)
                before = job

    def _job(self, work: str, after: str | None) -> dict:
        note = f"$NIGHTRUN_JOB $NIGHTRUN_RUN $NIGHTRUN_TRY $(date +%s) >>{_VOLUME}/{self._ledger.path.name}"
        start = {"condition": f"d({after})"} if after else {"on_event": self._name}
        return {"command": f"echo begin {note}; {work}; echo end {note}", **start}

    def start(self) -> None:
        """Returns with the long job running, and the lanes under way."""
        self._stack.apply(self._name, {"jobs": self.jobs})
        self._stack.nightrun("raise", self._name)
        until(
            lambda: self._ledger.ends().total() > _LANES and any(line.name == self.long for line in self._ledger.lines)
        )
        assert self._ledger.ends().total() < _LANES * _STEPS, "the lanes had ended before the fault"

    def let_go(self) -> None:
        self._gate.touch()

    def finish(self, may_be_lost: bool = False) -> list[str]:
        """The jobs that were lost, each with an alarm. Any other harm fails."""
        self.let_go()
        pattern = f"{self._name}_*"
        until(lambda: {row["status"] for row in self._stack.rows("status", pattern)} <= {"SUCCESS", "FAILURE"})
        tries = self._stack.rows("runs", pattern)
        lost = [each["job"] for each in tries if each["cause"] == "lost"]
        if lost:
            until(lambda: set(lost) <= {alarm["job"] for alarm in self._stack.rows("notifications")})
        found = list(harm(self.jobs, self._ledger.read(), tries, self._stack.rows("notifications"), may_be_lost))
        assert not found, "\n".join(found)
        return lost
