from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nightrun.formats.load import check, read
from nightrun.model.estate import Load, Problem
from nightrun.model.job import Job


class Result(NamedTuple):
    load: Load
    problems: list[Problem]

    @property
    def jobs(self) -> dict[str, Job]:
        assert not self.errors, self.problems
        return self.load.definitions.jobs

    @property
    def errors(self) -> list[tuple[int, str]]:
        return [(problem.line, problem.code) for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[tuple[int, str]]:
        return [(problem.line, problem.code) for problem in self.problems if problem.severity == "warning"]

    @property
    def said(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


def files(contents: dict[str, str | bytes]) -> Result:
    with TemporaryDirectory() as folder:
        write_files(Path(folder), contents)
        return Result(*read([Path(folder, name) for name in contents]))


def live(contents: dict[str, str | bytes]) -> Result:
    """A whole folder, as `check` sees it. Problems name their files from its root."""
    with TemporaryDirectory() as folder:
        write_files(Path(folder), contents)
        load, problems = check([Path(folder)])
        return Result(load, [each.model_copy(update={"file": each.file[len(folder) + 1 :]}) for each in problems])


def write_files(folder: Path, contents: dict[str, str | bytes]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def xml_job(inside: str = "", attributes: str = "") -> str:
    return f'<job {attributes}>\n<script language="shell">work</script>\n{inside}</job>'


def jil(text: str) -> Result:
    return files({"jobs.jil": text})


def yaml(text: str) -> Result:
    return files({"jobs.yaml": text})


def jil_job(attributes: str) -> Result:
    """A command job named `a`, whose attributes begin on line 2."""
    return jil(f"insert_job: a  command: true\n{attributes}\n")
