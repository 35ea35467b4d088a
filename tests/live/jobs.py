"""One test's own jobs and files, in an installation that many tests share."""

import uuid
from pathlib import Path

from live.installation import Installation
from nightrun.formats.load import load_or_refuse


class Jobs:
    """`jobs.load` is the name of this test's job `load`. Definitions and commands may use these marks:

    @load     that same name
    @DIR      the test's folder
    @MARK     a command that records that its job ran, for `ran`
    @GATE     a command that waits for `open_gate`, or for the end of the test
    """

    def __init__(self, installation: Installation, folder: Path) -> None:
        self._installation, self.folder = installation, folder
        self._prefix = f"t{uuid.uuid4().hex[:8]}_"
        self.all = self._prefix + "*"
        (folder / "gate").touch()
        (folder / "marks").touch()

    def __getattr__(self, name: str) -> str:
        return self[name]

    def __getitem__(self, name: str) -> str:
        return self._prefix + name

    def write(self, text: str, name: str = "jobs.yaml") -> Path:
        for mark, meaning in {
            "@MARK": "echo $NIGHTRUN_JOB >> @DIR/marks",
            "@GATE": "while test -e @DIR/gate; do sleep 0.02; done",
            "@DIR": str(self.folder),
            "@": self._prefix,
        }.items():
            text = text.replace(mark, meaning)
        (path := self.folder / name).write_text(text)
        return path

    def apply(self, text: str, name: str = "jobs.yaml", **options: object) -> None:
        load = load_or_refuse([self.write(text, name)], [])
        self._installation.do("apply", load=load.model_dump(mode="json"), **options)

    def define(self, **commands: str) -> None:
        """Jobs that are no more than a command."""
        self.apply("jobs:\n" + "".join(f"  @{name}:\n    command: {line}\n" for name, line in commands.items()))

    def ran(self) -> list[str]:
        return (self.folder / "marks").read_text().replace(self._prefix, "").split()

    def open_gate(self) -> None:
        (self.folder / "gate").unlink(missing_ok=True)
