"""The tutorial, typed as it stands on the page. It starts and stops an installation of its own."""

from pathlib import Path

from live.terminal import follow, steps

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"


def test_the_tutorial_works_as_typed_and_leaves_nothing_behind(terminal):
    *lesson, farewell = steps(TUTORIAL)
    for command, shown in lesson:
        follow(terminal, command, shown)
    assert terminal.installation.json("status") == []

    follow(terminal, *farewell)
    assert not (terminal.user / "nightrun-tutorial").exists()
    terminal.installation.cli("ps", status=3)
