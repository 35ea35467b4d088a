import json

import pytest
from click.testing import CliRunner

from nightrun.errors import NightrunError
from nightrun_cli.main import nightrun

JOBS = """
jobs:
  eod: {type: box, schedule: {cron: "0 23 * * *"}}
  fetch: {box: eod, command: x}
  post: {box: eod, command: x, condition: s(fetch), warn: {must_complete: "26:00"}}
  idle: {command: x}
"""


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs.yaml").write_text(JOBS)

    def play(expect, takes="90m", steps="", options=""):
        (tmp_path / "night.yaml").write_text(
            "definitions: jobs.yaml\nzone: Europe/London\nfrom: 2028-05-08T17:00\nuntil: 2028-05-09T07:00\n"
            f"behaviour: {{fetch: {{takes: {takes}}}}}\nsteps: [{steps}]\nexpect:\n  {expect}\n"
        )
        return CliRunner().invoke(nightrun, f"simulate night.yaml {options}", catch_exceptions=False)

    return play


@pytest.mark.parametrize(
    "expect",
    [
        "starts: {fetch: 23:00, eod: ['23:00:00'], idle: []}",
        "starts: {post: [00:30]}",
        "starts: {post: +1 00:30, fetch: 2028-05-08T22:00Z}",
        "starts: {post: 2028-05-09 00:30}",
        "starts: {post: {from: 23:30, until: 00:30}, idle: }",
        "ends: {eod: {until: 01:00}, fetch: {from: 00:30}}",
        "count: {post: 1, idle: 0}",
        "status: {eod: success, idle: INACTIVE}",
        "deadlines: met",
    ],
)
def test_a_night_as_expected_passes(simulate, expect):
    result = simulate(expect)
    assert (result.exit_code, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("expect", "said"),
    [
        ("starts: {post: 00:30}", "post should start at 2028-05-09 00:30:00, but starts at 2028-05-09 03:00:00"),
        ("ends: {eod: {until: 01:00}}", "eod should end by 2028-05-09 01:00:00, but ends at 2028-05-09 03:01:00"),
        ("starts: {eod: []}", "eod should not start, but starts 1 time: 2028-05-08 23:00:00"),
        ("count: {idle: 2}", "idle should start 2 times, but never starts"),
        ("status: {post: FAILURE}", "post should be FAILURE, but is SUCCESS"),
        ("deadlines: met", "post misses its must_complete"),
        ("refused: [kill idle]", "no step `kill idle` is refused"),
    ],
)
def test_a_night_that_differs_fails_at_the_expectations_line(simulate, expect, said):
    result = simulate(expect, takes="4h", options="--json")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"night.yaml:8: error: {said}")
    assert len(json.loads(result.stdout)["unmet"]) == 1


def test_a_refused_step_fails_unless_it_is_expected(simulate):
    step = "{at: 2028-05-08T18:00, do: kill idle}"
    assert "the step `kill idle` is refused" in simulate("deadlines: met", steps=step).stderr
    assert simulate("refused: kill idle", steps=step).exit_code == 0


def test_a_map_renames_the_expectations(simulate, tmp_path):
    (tmp_path / "map.yaml").write_text("prefixes: {'': T_}")
    assert "T_post should not start" in simulate("count: {post: 0}", options="--map map.yaml").stderr


@pytest.mark.parametrize(
    ("expect", "said"),
    [
        ("starts: {psot: []}", "did you mean post"),
        ("start: {post: []}", "did you mean starts"),
        ("starts: {post: 25:61}", "is not a time"),
        ("starts: {post: {}}", "needs from, until or both"),
        ("status: {post: fine}", "status.post: must be"),
    ],
)
def test_a_faulty_expectation_is_an_error_and_no_pass(simulate, expect, said):
    with pytest.raises(NightrunError, match=f"night.yaml:8: .*{said}"):
        simulate(expect)
