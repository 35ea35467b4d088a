"""Messages wait in outboxes, timers and agents' journals, and definitions in tables, as the release wrote them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


def shapes(python):
    return json.loads(subprocess.check_output([python, "-P", Path(__file__).with_name("shapes.py")]))


@pytest.fixture(scope="module")
def released(released_python):
    return shapes(released_python)


@pytest.fixture(scope="module")
def todays():
    return shapes(sys.executable)


def test_every_released_message_field_and_word_is_still_known(released, todays):
    assert {"Ready.try_id", "Definitions.jobs.completion = external"} <= released.keys()
    assert sorted(released.keys() - todays.keys()) == []


def test_no_field_is_needed_that_the_release_could_leave_out(released, todays):
    needed = [path for path, must in todays.items() if must and path.rpartition(".")[0] in released]
    assert [path for path in needed if not released.get(path)] == []
