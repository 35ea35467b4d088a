"""The guide to cutting over, typed as it stands on the page. It starts and stops an installation of its own."""

from pathlib import Path

from live.terminal import follow, steps
from nightrun.formats.load import load_or_refuse

ROOT = Path(__file__).parents[3]


def test_the_example_moves_over_runs_one_night_and_moves_back(terminal):
    terminal.type(f"cd '{ROOT}'")
    for command, shown in steps(ROOT / "docs/guides/cutover.md"):
        follow(terminal, command, shown)
    folder = terminal.user / "rehearsal"
    assert [len(log.read_text().split()) for log in folder.glob("data/*/posted.log")] == [3]
    assert terminal.installation.json("status") == []
    before, back = (load_or_refuse([folder / "cutover" / name]).definitions.jobs for name in ("all.jil", "back.jil"))
    # AutoSys needs a machine, which the example leaves out.
    with_machines = {
        name: job if job.is_box else job.model_copy(update={"agent": "localhost"}) for name, job in before.items()
    }
    assert back == {name: job for name, job in with_machines.items() if name.startswith("eod")}


def test_the_reference_has_the_recipe_that_the_guide_runs():
    recipe = (ROOT / "examples/cutover/to-autosys.yaml").read_text().partition("\n")[2]
    installed = recipe.replace("./autosys/bin", "/opt/CA/autosys/bin")
    assert installed in (ROOT / "docs/reference/instances.md").read_text()
