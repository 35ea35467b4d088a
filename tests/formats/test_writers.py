from pathlib import Path

import pytest
import yaml as pyyaml
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

from formats.support import files, jil, yaml
from nightrun.formats.autocal.writer import write_autocal
from nightrun.formats.common.selection import selected
from nightrun.formats.common.support import with_unsupported_marked
from nightrun.formats.jil.writer import LEFT_OUT, write_jil
from nightrun.formats.load import read
from nightrun.formats.yaml.writer import write_yaml
from nightrun.model.estate import Definitions
from nightrun.model.job import Job

QUICK = settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
PIECES = [
    *('"', "'", ":", "\\:", "\\", '\\"', "#", "/*", "*/", "`", "`date +%H:%M`", "C:\\tmp\\", " ", "  ", "\t", ",", "="),
    *("é", "日本", "😀", "a", "echo", "owner:", "null", "- ", "{", "$$X", ">", "\n", "<<", "010", "no"),
]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
GROUPS = [
    ["machine: one", "machine: one, two", "machine: `pick`"],
    ["owner: bob@host", "owner: DOM\\bob"],
    ['condition: s(x\\:y,1.30) & (f(b) | v(G) = "a: b")', "condition: e(b^PRD) > 3"],
    [
        'date_conditions: 1\nstart_times: "23:00, 01:05"\ndays_of_week: mo,su\nmust_start_times: "01:30, 25:00"',
        'date_conditions: y\nstart_mins: 5,35\nrun_window: "22:00-02:00"\nmust_complete_times: +9',
        "date_conditions: 1\nrun_calendar: days\nexclude_calendar: off",
        'date_conditions: 0\nstart_times: "10:00"\ndays_of_week: all',
    ],
    ["timezone: NewYork", "timezone: EST5"],
    ["n_retrys: 0", "n_retrys: 3"],
    ["max_exit_success: 4", "success_codes: 1,5-9", "fail_codes: 0"],
    ["priority: 1\njob_load: 5", "job_load: 2", "priority: 97", "priority: 999999"],
    ["resources: (r, QUANTITY=ALL) AND (s, QUANTITY=2, FREE=A)", "resources: (r, FREE=N)"],
    ["avg_runtime: 75"],
    ["max_run_alarm: 5\nmin_run_alarm: 1\nterm_run_time: 9\nalarm_if_fail: 0\nauto_hold: 1\nstatus: ON_ICE"],
    [
        "send_notification: f\nnotification_emailaddress: a@b, c@d\nnotification_msg: it: broke",
        "send_notification: 1\nnotification_emailaddress_on_success: a@b\nnotification_emailaddress_on_alarm: c@d",
        "send_notification: 1\nnotification_alarm_types: ALL\nnotification_emailaddress: a@b",
    ],
    ["chk_files: /tmp 100", "permission: gx,ge\ngroup: g"],
]
TYPES = [
    "job_type: c\ncommand: work",
    "job_type: b",
    "job_type: SQL\nsql_command: x",
    "job_type: f\nwatch_file: /in/*.csv\nwatch_interval: 5",
    "job_type: FW\nwatch_file: /in/a\nwatch_file_min_size: 2K",
    "job_type: FT\nwatch_file: /in/a\nwatch_file_type: NOTEXIST\nwatch_file_recursive: 1\nwatch_file_owner: bob",
    "job_type: FT\nwatch_file: a\nwatch_file_type: SHRINK\nwatch_file_change_type: SIZE\nwatch_file_change_value: 0",
]


def assert_jil_loads_back(text):
    first = jil(text)
    assume(not first.errors)
    printed = write_jil(first.load.definitions)
    again = jil(printed)
    assert (again.errors, again.load.definitions) == ([], first.load.definitions), printed


@QUICK
@given(st.sampled_from(TYPES), st.tuples(*(st.sampled_from(["", *group]) for group in GROUPS)))
def test_jil_loads_back_whatever_its_attributes(kind, attributes):
    assert_jil_loads_back("\n".join(["insert_job: a\\:b", kind, *attributes]))


@settings(QUICK, max_examples=300)
@given(
    st.sampled_from(["command: ", "description: ", "std_out_file: ", "profile: ", "envvars: A=", "group: "]),
    st.sampled_from(["{}", '"{}"']),
    AWKWARD,
)
def test_jil_loads_back_whatever_its_text(key, quotes, text):
    assert_jil_loads_back(f"insert_job: a\ncommand: work\n{key}{quotes.format(text)}\nmachine: m\n")


@QUICK
@given(AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_text_loads_back_from_yaml_and_from_jil_unless_the_job_cannot_start(text):
    job = Job(command=f"x{text}", stdout=text, env={"A": text}, description=text, labels={"~": text, "<<": text})
    estate = Definitions(jobs={"null": with_unsupported_marked(job)})
    assert yaml(write_yaml(estate)).jobs == estate.jobs
    back = jil(write_jil(estate)).jobs["null"]
    assert back.unsupported or (back.command, back.stdout, back.env) == (job.command, job.stdout, job.env)


@QUICK
@given(st.sampled_from(["command", "description", "stdout", "profile", "owner", "box", "runbook"]), AWKWARD)
def test_a_job_is_only_said_to_read_back_if_its_text_does(key, text):
    try:
        job = Job.model_validate({"command": "work", key: text})
    except ValueError:
        reject()
    printed = write_jil(Definitions(jobs={"a": job}))
    assert LEFT_OUT in printed or jil(printed).jobs["a"] == job.model_copy(update={"jil": jil(printed).jobs["a"].jil})


class PlainDumper(pyyaml.SafeDumper):
    def represent_str(self, data):
        style = None if data.isprintable() else "|" if data.replace("\n", "").isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


PlainDumper.add_representer(str, PlainDumper.represent_str)


@QUICK
@given(AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from([1, 60, 119, 125]))
def test_yaml_is_spelt_as_pyyaml_spells_it(text, length):
    job = Job(command="x", description=text, labels={"k" * length: text}, unsupported=(text,), tasks=2, monitor=True)
    plain = {"jobs": {"a": job.model_dump(mode="json", exclude_defaults=True)}}
    expected = pyyaml.dump(plain, Dumper=PlainDumper, sort_keys=False, allow_unicode=True, width=2**30)
    assert write_yaml(Definitions(jobs={"a": job})) == expected


EVERY_KIND = """
jobs:
  box: {type: box, schedule: {cron: 0 2 * * mon, exclude: hols}, warn: {must_start: {"02:00": 5m}, longer_than: 20%}}
  a: {command: work, box: box, locks: [l], timeout: 90s, retry: {tries: 3, delays: {2: 1m}}, resources: {r: all}}
  b: {watch: /in/a, success_codes: "-1,3-5", schedule: {times: []}, secrets: {KEY: {file: /k}}}
agents: {one: {slots: 2}, two: }
queues: {q: {limit: 1, providers: {one: }}}
locks: {l: }
resources: {r: {units: [u, v]}}
chains: {c: {steps: {z: {job: b}, y: {job: b}}}}
orders: {"c,o": {params: {A: "1"}}}
schedules: {s: {cron: "@daily"}}
calendars: {hols: {country: US}, p: {periods: [{from: 2030-01-01, to: 2030-02-01}]}}
channels: {log: {log: {path: /var/log/night}}}
notify: [{to: log}]
installation: {retry: {tries: 2}, grants: [set]}
"""


def test_every_kind_loads_back_from_yaml():
    first = yaml(EVERY_KIND)
    assert not first.errors, first.said
    estate = first.load.definitions
    back = yaml(write_yaml(estate)).load.definitions
    assert back.model_copy(update={"notify": estate.notify}) == estate
    assert [each.rules for each in back.notify.values()] == [each.rules for each in estate.notify.values()]
    assert list(back.chains["c"].steps) == ["z", "y"]


def test_the_example_loads_back_from_both():
    estate = read([Path(__file__).parents[2] / "examples/bank/eod.jil"])[0].definitions
    assert jil(write_jil(estate)).load.definitions == yaml(write_yaml(estate)).load.definitions == estate


def test_a_job_with_keys_that_jil_cannot_say_has_a_comment_and_cannot_start():
    printed = write_jil(yaml(EVERY_KIND).load.definitions)
    assert "# JIL cannot say its locks, retry, timeout" in printed
    assert all(job.unsupported for job in jil(printed).jobs.values())


def test_a_box_brings_its_members_indented_beneath_it():
    estate = jil("insert_job: m box_name: b command: x\ninsert_job: b job_type: b\ninsert_job: c command: x").load
    lines = write_jil(selected(estate.definitions, "b")).splitlines()
    assert [line for line in lines if "insert_job" in line] == [
        "insert_job: b   job_type: BOX ",
        " insert_job: m   job_type: CMD ",
    ]


def test_machines_and_resources_load_back():
    estate = jil(
        "insert_machine: a max_load: 5\ninsert_machine: p type: v machine: a machine: b\n"
        "insert_resource: r res_type: D amount: 0\n"
        "insert_resource: s machine: a amount: 1\ninsert_resource: s machine: b amount: 2"
    ).load.definitions
    assert jil(write_jil(estate)).load.definitions == estate


@pytest.mark.parametrize(
    "text",
    [
        "calendar: c\ndescription: a: b\n01/02/2030 10:30\n12/31/2030",
        "cycle: c\nstart_date: 01/01/2030\nend_date: 02/01/2030",
        "extended_calendar: c\nworkday: mo,sa\nholiday: N\nnon_workday: P\nholcal: h\nadjust: -1\ncondition: EOM",
    ],
)
def test_calendars_load_back(text):
    calendars = files({"a.cal": text}).load.definitions.calendars
    assert calendars
    assert files({"a.cal": write_autocal(calendars)}).load.definitions.calendars == calendars


def test_a_calendar_that_autocal_cannot_say_is_named_and_left_out():
    assert write_autocal(yaml("calendars: {h: {country: US}}").load.definitions.calendars).startswith("# h is left out")


def test_jil_names_a_list_that_it_cannot_write_and_the_job_does_not_run_without_it():
    definitions = yaml("jobs: {a: {command: x, for_each: {in: ALL, as: ONE}}}").load.definitions
    assert yaml(write_yaml(definitions)).load.definitions == definitions
    [reason] = jil(write_jil(definitions)).load.definitions.jobs["a"].unsupported
    assert "for_each" in reason
