"""What the cores may still hold once a night is quiet. For the wild jobs, only they can say what is left to do."""

from nightrun_dependencies.rules.rows import Stage
from nightrun_dependencies.rules.state import Night
from nightrun_locks.rules.state import Arbiter


def check_leftovers(night: Night, arbiter: Arbiter) -> None:
    assert not night.requests, "a request is still open"
    for claim in arbiter.claims.values():
        is_open = claim.run in night.runs and night.runs[claim.run].stage is Stage.OPEN
        assert is_open, f"{claim.job} still has a claim"
