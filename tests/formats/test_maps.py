import json
import re
from pathlib import Path
from random import Random
from textwrap import dedent
from typing import Literal, get_args, get_origin

import pytest
from click.testing import CliRunner
from pydantic import BaseModel

from nightrun.errors import NightrunError
from nightrun.formats.load import check, read
from nightrun.formats.maps.commands import FORMS
from nightrun.formats.maps.names import NameMap
from nightrun.formats.maps.places import PLACES
from nightrun.messages.commands import Action, JobReference
from nightrun.model.estate import Definitions
from nightrun_cli.main import nightrun
from rules.support import Batch

NO_NAMES = {
    "*": "description jil params env unsupported zone ca_file url",
    "Definitions": "notify statements",
    "Job": "runbook notes labels start_at run_window shell ulimit secrets max_priority agent_env",
    "BranchPerItem": "source variable index id",
    "ForEach": "source variable",
    "Watch": "group",
    "Secret": "file",
    "Mail": "to message",
    "Schedule": "cron",
    "Times": "days months nth_weekdays",
    "Period": "days months nth_weekdays",
    "Calendar": "country subdivision market condition workdays",
    "Days": "days months nth_weekdays",
    "Frequency": "days months nth_weekdays",
    "Declared": "default members",
    "Member": "default",
    "Resource": "units",
    "Chain": "steps declare",
    "AfterRetry": "attempt stop_at halt_at",
    "Step": "label tries_of next error arguments when otherwise fork again within fail "
    "values sleep prompt consume release result",
    "ExitOrder": "id step defaults",
    "NewOrder": "id step stop_at halt_at without_locks",
    "Board": "post_id expires_at expect_id",
    "Route": "to",
    "FileSource": "folder regex step param",
    "StandingOrder": "step end_step stop_at halt_at without_locks",
    "Email": "smtp to sender",
    "LogFile": "path",
    "Webhook": "headers body",
    "PagerDuty": "key",
    "Monitor": "run",
    "Jms": "queue topic",
    "Team": "application group secrets statements folders",
}
"""The fields with text in which a map has nothing to rename."""
ESTATE = """
    agents: {~box1: {slots: 2}}
    queues: {~pool: {window: ~night, providers: {~box1: {window: ~night}}}}
    locks: {~db: {}}
    resources: {~tape: {per_agent: {~box1: 1}}, ~disk: {amount: 1, agents: [~box1]}}
    calendars: {~days: {dates: 2030-01-01}, ~work: {condition: DAILY, holidays: ~days}}
    windows: {~night: {open: {from: "20:00"}, except: ~days}}
    schedules: {~daily: {cron: "@daily", exclude: ~days}}
    channels: {~ops: {log: {path: /tmp/T_log}}}
    teams: {~pay: {jobs: ["~*"], agents: [~box1], owners: ~batch}}
    notify:
      - {when: "job LIKE '~%' AND message = 'T_a' OR job IN ('~a', 'other') OR '~box1' = agent", to: ~ops}
    jobs:
      ~eod: {type: box, schedule: {use: ~daily}, box_success: s(~a), skip_on: ~days}
      ~a:
        box: ~eod
        command: run T_a $$~DAY $${~DAY} $$
        stdout: /log/$$(~DAY)
        condition: (s(~b,01.00) | v(~DAY) = "T_1") & s(T_far^PRD) & n(other)
        agent: ~box1
        owner: ~batch
        locks: ~db
        resources: {~tape: 1}
        keep_resources: {~tape: always}
        window: {only: ~night}
      ~b: {watch: {file: /in/$$~DAY, owner: ~batch}, on_event: ~go, agents: [~pool, far], window: ~days}
      ~c: {command: work, queue: ~pool}
    chains: {~flow: {queue: ~pool, window: ~night, steps: {T_one: {locks: {~db: all}}, two: {job: ~c}}}}
    orders: {"~flow,T_1": {schedule: {calendar: ~days}}}
"""
SCRIPT = """
    insert_job: ~j  command: work  machine: ~box1  owner: ~batch@~box1
    update_job: ~old  box_name: ~eod  machine: "~box1, far"  owner: ~batch
    condition: s(~a) & v(~DAY) = "1"
    resources: (~tape, QUANTITY=1)
    command: run T_a $$~DAY
    run_calendar: ~days
    update_machine: ~other  max_load: 5
    delete_box: ~gone
"""
SECTIONS = (
    "agents",
    "owners",
    "globals",
    "events",
    "locks",
    "resources",
    "calendars",
    "schedules",
    "channels",
    "teams",
)
EVERYTHING = "prefixes: {T_: P_}\n" + "".join(f"{section}: {{T_*: P_*}}\n" for section in SECTIONS)


@pytest.fixture
def mapped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(definitions, names, file="jobs.yaml"):
        (tmp_path / file).write_text(dedent(definitions))
        (tmp_path / "map.yaml").write_text(names)
        return read([Path(file)], NameMap.read(Path("map.yaml")))

    return load


def texts_in(model, found):
    def has_text(annotation):
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            texts_in(annotation, found)
        parts = () if get_origin(annotation) is Literal else get_args(annotation)
        return sum(map(has_text, parts)) + (annotation is str)

    found |= {(model, name) for name, field in model.model_fields.items() if has_text(field.annotation)}
    return found


def test_every_field_with_text_is_renamed_or_known_to_hold_no_name():
    forgotten = [
        f"{model.__name__}.{name}"
        for model, name in texts_in(Definitions, set())
        if name not in PLACES.get(model, ()) and name not in f"{NO_NAMES['*']} {NO_NAMES.get(model.__name__)}".split()
    ]
    assert forgotten == [], "list each in PLACES, in formats/maps/places.py, or else in NO_NAMES here"
    assert all(name in model.model_fields for model, forms in PLACES.items() for name in forms)


def test_every_field_of_a_command_that_names_a_job_is_renamed():
    mark = get_args(JobReference)[-1]
    fields = [item for kind in get_args(Action) for item in kind.model_fields.items()]
    naming = {name for name, field in fields if repr(mark) in repr((field.annotation, field.metadata))}
    assert {"job", "jobs"} <= naming <= FORMS.keys()


@pytest.mark.parametrize(("text", "file"), [(ESTATE, "jobs.yaml"), (SCRIPT, "jobs.jil")], ids=["yaml", "jil"])
def test_mapped_files_load_as_files_written_with_the_new_names(mapped, text, file):
    load, problems = mapped(text.replace("~", "T_"), EVERYTHING, file)
    wanted, _ = mapped(text.replace("~", "P_"), "# Nothing is renamed.", file)
    assert {problem.code for problem in problems} <= {"unused"}
    assert load.model_dump_json().replace(f" by map {Path.cwd()}/map.yaml", "") == wanted.model_dump_json()


def test_a_prefix_leaves_what_is_not_a_job_or_chain_and_the_longest_wins(mapped):
    text = "jobs: {T_a: {command: $$T_X, locks: T_db}, T_ab: {command: x}, T_abc: {command: x}, b: {command: x}}"
    jobs = mapped(text, "prefixes: {T_: , T_ab: Q}\njobs: {T_abc: z}")[0].definitions.jobs
    assert (list(jobs), jobs["a"].command, jobs["a"].locks) == (["a", "Q", "z", "b"], "$$T_X", ("T_db",))


def test_the_default_agent_is_renamed_only_where_a_job_would_run_on_it(mapped):
    text = """
        queues: {pool: {providers: {one: {}}}, few: {limit: 1}}
        resources: {tape: {agents: [one]}}
        jobs:
          b: {type: box, queue: pool}
          plain: {command: x}
          limited: {command: x, queue: few}
          pooled: {command: x, box: b}
          taped: {command: x, resources: {tape: 1}}
          unknown: {command: x, queue: elsewhere}
    """
    load, problems = mapped(text, "agents: {LocalHost: prod}")
    assert [name for name, job in load.definitions.jobs.items() if job.agent == "prod"] == ["plain", "limited"]
    assert [(problem.line, problem.code) for problem in problems] == [(10, "not-mapped")]


def test_several_agents_may_become_one(mapped):
    load, problems = mapped("agents: {a: {}, b: {}}\njobs: {j: {command: x, agents: [a, b]}}", "agents: {a: t, b: t}")
    assert (list(load.definitions.agents), load.definitions.jobs["j"].agents, problems) == (["t"], ("t",), [])


def test_a_pattern_keeps_its_escapes(mapped):
    text = "channels: {c: {log: {path: x}}}\nnotify: [{when: \"job LIKE 'T!_a%' ESCAPE '!'\", to: c}]"
    (rules,) = mapped(text, "prefixes: {T_: P_Q_}")[0].definitions.notify.values()
    assert rules.rules[0].when == "job LIKE 'P!_Q!_a%' ESCAPE '!'"


@pytest.mark.parametrize(
    ("text", "names", "said"),
    [
        ("jobs: {T_a: {command: x}, P_a: {command: x}}", "\nprefixes: {T_: P_}", "map.yaml:2: error: .*T_a and P_a"),
        ("jobs: {T_a: {command: x, condition: s(a)}}", "prefixes: {T_: ''}", "map.yaml:1: error: .*both be named a"),
        ("agents: {a: {slots: 1}, b: {}}", "agents: {a: t, b: t}", "error: .*agents a and b would both be named t"),
        ("resources: {r: {per_agent: {a: 1, b: 2}}}", "agents: {a: t, b: t}", "jobs.yaml:1: error: resource r: "),
        ("jobs: {T_-a: {command: x}}", "prefixes: {T_: ''}", "error: .*'-a' is not valid"),
        ("jobs: {a: {command: x, agent: test1}}", "agents:\n  tset1: p", "map.yaml:2: warning: .*did you mean test1"),
        ("jobs: {T_a: {command: sendevent -J T_a}}", "prefixes: {T_: P_}", "warning: job T_a: its command names T_a"),
        (
            "jobs: {T_a: {command: x}}\nnotify:\n- {when: job LIKE 'T%', to: c}",
            "prefixes: {T_: P_}",
            "jobs.yaml:3: warning: notify: .*see T_a",
        ),
    ],
)
def test_what_a_map_cannot_do_is_reported_at_its_line(mapped, text, names, said):
    (problem,) = mapped(text, names)[1]
    assert re.search(said, str(problem))


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("agent: {a: b}", "map.yaml:1: .*did you mean agents"),
        ("agents:\n  a: b c", "map.yaml:2: .*an agent's name has"),
        ("agents:\n  a: b\n  A: c", "map.yaml:3: .*line 2 gives it another name"),
        ("locks:\n  a*: b", r"map.yaml:2: .*a \* ends both"),
        ("owners: [a, b]", "map.yaml:1: .*must be keys with values"),
        ("owners:\n  a:\n", "map.yaml:2: .*needs a new name"),
        ("owners:\n  a: ~\n", "map.yaml:2: .*needs a new name"),
    ],
)
def test_a_bad_map_is_refused_at_its_line(mapped, names, said):
    with pytest.raises(NightrunError, match=said):
        mapped("jobs: {}", names)


def test_the_same_files_under_two_maps_do_not_prune_each_other(tmp_path):
    batch = Batch(tmp_path)
    for prefix in "TP":
        (tmp_path / f"{prefix}.yaml").write_text(f"prefixes: {{'': {prefix}_}}")
        batch.define("jobs: {a: {command: x}, b: {command: x}}", f"--prune --map {tmp_path}/{prefix}.yaml")
    batch.define("jobs: {a: {command: x}}", f"--prune --map {tmp_path}/T.yaml")
    assert sorted(batch.world.night.jobs) == ["P_a", "P_b", "T_a"]


def test_strict_fails_on_a_warning_but_not_on_a_note(mapped):
    mapped("update_job: a  command: x", "owners: {nobody: else}", "jobs.jil")
    assert [problem.severity for problem in check([Path("jobs.jil")])[1]] == ["note"]
    lines = ("--strict", "--map map.yaml", "--map map.yaml --strict")
    assert [CliRunner().invoke(nightrun, f"check jobs.jil {line}").exit_code for line in lines] == [0, 0, 1]


def random_night(random):
    names = [f"T_j{number}" for number in range(8)]
    jobs = {"T_box": {"type": "box", "schedule": {"cron": "0 1 * * *"}}}
    for at, name in enumerate(names):
        keys = {
            "box": "T_box",
            "condition": f"{random.choice('sdn')}({random.choice(names[:at] or ['T_box'])}) | v(T_G) = 1",
            "schedule": {"cron": f"{random.randrange(60)} * * * *"},
            "agent": random.choice(["T_one", "T_two"]),
            "locks": "T_db",
            "on_event": "T_go",
            "warn": {"must_complete": "01:30"},
        }
        jobs[name] = {"command": "work $$T_G"} | {key: keys[key] for key in random.sample(sorted(keys), 3)}
    lines = [f"{verb} {random.choice(names)}" for verb in ("hold", "force-start", "kill", "ice")]
    lines += ["off-hold T_j*", "raise T_go", "set T_G=1", "agent offline T_one", "order T_flow"]
    return {
        "agents": {"T_one": {"slots": 1}, "T_two": {}},
        "locks": {"T_db": {}},
        "jobs": jobs | {"T_step": {"command": "work"}},
        "chains": {"T_flow": {"steps": {"one": {"job": "T_step"}}}},
    }, {
        "definitions": "jobs.yaml",
        "from": "2028-05-08T00:00",
        "until": "2028-05-08T04:00",
        "behaviour": {name: {"takes": f"{random.randint(1, 40)}m", "exit": random.choice([0, 0, 1])} for name in names},
        "steps": [{"at": f"2028-05-08T0{random.randrange(3)}:{random.randrange(60):02}", "do": do} for do in lines],
    }


@pytest.mark.parametrize("seed", range(10))
def test_mapping_then_simulating_equals_simulating_then_mapping(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    for file, content in zip(("jobs.yaml", "night.json"), random_night(Random(seed)), strict=True):
        (tmp_path / file).write_text(json.dumps(content))
    (tmp_path / "map.yaml").write_text(EVERYTHING.replace("agents: {", "agents: {localhost: prod, "))
    plain, renamed = (
        CliRunner().invoke(nightrun, f"simulate night.json --json {option}", catch_exceptions=False).stdout
        for option in ("", "--map map.yaml")
    )
    wanted, got = json.loads(plain.replace("T_", "P_").replace("localhost", "prod")), json.loads(renamed)
    for step in got["refused"]:
        step["do"] = step["do"].replace("T_", "P_")
    assert wanted["executions"]
    assert got == wanted
