"""The chains, and which of them have a job as a step."""

from nightrun.tables import Table
from nightrun_dependencies.rules.state.rows import DefinedChain


class Chains(Table[str, DefinedChain]):
    def __init__(self) -> None:
        super().__init__("chains", DefinedChain, "name")
        self.index_all()

    def index_all(self) -> None:
        self.by_job: dict[str, list[str]] = {}
        for name in sorted(self.rows):
            for job in {step.job for step in self.rows[name].chain.steps.values() if step.job}:
                self.by_job.setdefault(job, []).append(name)
