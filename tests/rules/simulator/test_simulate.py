import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from nightrun.errors import NightrunError
from nightrun_cli.main import nightrun

JOBS = "jobs: {fix: {command: work, schedule: {cron: '0 6 * * *'}}, spare: {command: work}}"
SCENARIO = """\
definitions: [jobs.yaml]
from: 2028-05-08T06:00:00Z
until: 2028-05-08T07:00:00Z
behaviour:
  fix: [{takes: 5m, exit: 2}]
  spare: [{takes: 2h}]
steps:
  - {at: 2028-05-08T06:30:00Z, do: start spare}
  - {at: 2028-05-08T06:40:00Z, do: hold spare}
"""


def simulate(folder: Path, scenario: str, *options: str, jobs: str = JOBS) -> str:
    (folder / "jobs.yaml").write_text(jobs)
    (folder / "night.yaml").write_text(scenario)
    result = CliRunner().invoke(nightrun, ["simulate", str(folder / "night.yaml"), *options], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_the_result_has_executions_statuses_notifications_and_refusals(tmp_path: Path) -> None:
    result = json.loads(simulate(tmp_path, SCENARIO, "--json"))
    assert [(e["job"], e["try"], e["start"], e["end"], e["exit_code"]) for e in result["executions"]] == [
        ("fix", 1, "2028-05-08T06:00:00Z", "2028-05-08T06:05:00Z", 2),
        ("spare", 1, "2028-05-08T06:30:00Z", None, None),
    ]
    assert result["status"] == {"fix": "FAILURE", "spare": "RUNNING"}
    assert [(n["type"], n["job"]) for n in result["notifications"]] == [("ERROR", "fix")]
    assert [r["do"] for r in result["refused"]] == ["hold spare"]


def test_without_json_it_draws_a_timeline(tmp_path: Path) -> None:
    drawn = simulate(tmp_path, SCENARIO)
    assert all(part in drawn for part in ("2 executions", "█", "exit code 2", "hold spare"))


@pytest.mark.parametrize("line", ["hodl spare", "hold", "status", "hold 'spare", "", "set X"])
def test_a_step_that_is_no_command_is_refused_and_the_play_goes_on(tmp_path: Path, line: str) -> None:
    result = json.loads(simulate(tmp_path, SCENARIO.replace("hold spare", json.dumps(line)), "--json"))
    assert [r["do"] for r in result["refused"]] == [line]


@pytest.mark.parametrize(
    ("good", "bad", "line", "cause"),
    [
        ("jobs.yaml", "gone.yaml", 1, "gone.yaml"),
        ("T07:00:00Z", "T05:00:00Z", 3, "before"),
        ("behaviour", "behavior", 4, "did you mean behaviour"),
        ("5m", "soon", 5, "soon"),
        ("  spare:", "  spares:", 6, "did you mean spare"),
        ("T06:40", "T08:40", 9, "not between"),
    ],
)
def test_a_bad_scenario_names_file_line_and_cause(tmp_path: Path, good: str, bad: str, line: int, cause: str) -> None:
    with pytest.raises(NightrunError, match=rf"night\.yaml:{line}: .*{cause}"):
        simulate(tmp_path, SCENARIO.replace(good, bad))


def test_a_process_takes_its_expected_duration_unless_its_behaviour_says_how_long(tmp_path: Path) -> None:
    (tmp_path / "timed.jil").write_text(
        "".join(f"insert_job: {name} machine: localhost command: true\navg_runtime: 7\n" for name in "abc")
    )
    scenario = """
definitions: timed.jil
from: 2028-05-08T06:00:00Z
until: 2028-05-08T07:00:00Z
behaviour: {b: {exit: 1}, c: {takes: 2m}}
steps: [{at: 2028-05-08T06:00:00Z, do: start a}, {at: 2028-05-08T06:00:00Z, do: start b},
        {at: 2028-05-08T06:00:00Z, do: start c}]
"""
    ran = json.loads(simulate(tmp_path, scenario, "--json"))["executions"]
    assert {each["job"]: each["end"][11:16] for each in ran} == {"a": "06:07", "b": "06:07", "c": "06:02"}
