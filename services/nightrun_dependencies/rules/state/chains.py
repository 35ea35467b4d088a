"""The chains, and which of them have a job as a step, post on a board or send orders to a chain."""

from nightrun.tables import Table
from nightrun_dependencies.rules.state.rows import DefinedChain


class Chains(Table[str, DefinedChain]):
    def __init__(self) -> None:
        super().__init__("chains", DefinedChain, "name")
        self.index_all()

    def index_all(self) -> None:
        self.by_job: dict[str, list[str]] = {}
        self.posting: dict[str, list[tuple[str, str]]] = {}
        """By board, the chains and steps that post on it."""
        self.sending: dict[str, list[tuple[str, str]]] = {}
        """By chain, the chains and steps that send orders to it."""
        for name in sorted(self.rows):
            for job in {step.job for step in self.rows[name].chain.steps.values() if step.job}:
                self.by_job.setdefault(job, []).append(name)
            for label, step in self.rows[name].chain.steps.items():
                for board in step.post:
                    self.posting.setdefault(board, []).append((name, label))
                for target in step.sends_to:
                    self.sending.setdefault(target, []).append((name, label))
