import json
import re
from functools import cache

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft7Validator

from formats.test_maps import ESTATE, EVERYTHING
from nightrun.formats.load import read
from nightrun.formats.yaml.writer import write_yaml
from nightrun_cli.main import nightrun
from test_docs import BLOCK, MANUAL, ROOT, definitions

SHORTHAND = """
x-common: &common {retry: {tries: "3", delay: 90, delays: {2: "00:10:00"}}}
defaults: {schedule: {zone: UTC}, watch: {file: /in/a}, owner: }
installation: {grants: set, retry: {delay: 1h 30m}}
locks: {db: }
jobs:
  a: {<<: *common, watch: {steady: 5s}, locks: db, monitor: yes, success_codes: "0,3-5"}
  b: {type: BOX, initial_status: on_hold, schedule: {times: {at: 20:00, days: mon-fri, month_days: [last, 1]}}}
  c: {watch: /in/b, env: {A: 1, B: true}, mail: {to: a@example.com, on: failure}, warn: {longer_than: 20%}}
"""


class AsEditorsRead(yaml.SafeLoader):
    """YAML 1.2, in which `on`, `20:00` and a date are text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


for tag, pattern in {"bool": "true|false", "int": "-?(0|[1-9][0-9]*)", "float": r"-?[0-9]+\.[0-9]+"}.items():
    AsEditorsRead.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), None)


@cache
def validator(of):
    schema = json.loads(CliRunner().invoke(nightrun, ["schema", *of]).stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def faults(text, *of):
    document = json.loads(json.dumps(yaml.load(text, AsEditorsRead)))
    return [f"{error.json_path}: {error.message}" for error in validator(of).iter_errors(document)]


def samples():
    yield from ((name, text) for name, text in definitions() if name.endswith(".yaml"))
    yield from ((path.name, path.read_text()) for path in (ROOT / "examples").rglob("*.yaml"))
    yield "shorthand.yaml", SHORTHAND
    yield "estate.yaml", ESTATE.replace("~", "")


@pytest.mark.parametrize(("name", "text"), [pytest.param(*each, id=each[0]) for each in samples()])
def test_what_check_accepts_is_valid_and_so_is_its_export(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    load, problems = read([tmp_path / name])
    assert [problem for problem in problems if problem.severity == "error"] == []
    assert faults(text) + faults(write_yaml(load.definitions)) == []


@pytest.mark.parametrize(
    "text",
    [
        "job: {a: {command: x}}",
        "jobs: {a: {comand: x}}",
        "defaults: {onwer: x}",
        "jobs: {a: {type: bxo}}",
        "jobs: {a: {command: x, timeout: 5 minutes}}",
        "jobs: {a: {command: x, priority: 101}}",
        "jobs: {a: {command: x, monitor: ture}}",
        "jobs: {a: {command: [x]}}",
        "jobs: {a: {command: x, schedule: {times: [{at: 20:00, day: mon}]}}}",
        "jobs: {a: {command: x, grants: [strat]}}",
        "jobs: {a: {watch: {flie: x}}}",
        "chains: {c: {description: no steps}}",
        "notify: [{wehn: x, to: ops}]",
        "installation: {retry: {trys: 2}}",
    ],
)
def test_a_typo_that_check_finds_is_invalid(text, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    assert read([tmp_path / "a.yaml"])[1]
    assert faults(text)


def test_scenarios_and_maps_have_schemas_too():
    scenarios = [text for _, text in BLOCK.findall(MANUAL) if text.startswith("definitions:")]
    assert scenarios
    assert [fault for text in scenarios for fault in faults(text, "scenario")] + faults(EVERYTHING, "map") == []
    assert faults(scenarios[0] + "expect: {start: {}}", "scenario")
    assert faults("prefix: {a: b}", "map")


def test_a_key_is_described_by_its_docstring():
    assert "Where to read" in validator(()).schema["definitions"]["Job"]["properties"]["runbook"]["description"]
