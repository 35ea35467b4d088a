import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.support import jil, yaml
from formats.test_writers import QUICK
from nightrun.formats.common.findings import Findings
from nightrun.formats.jil.edits.editor import Editor
from nightrun.formats.jil.scanner import scan
from nightrun.formats.jil.script import entries_of
from nightrun.formats.jil.spelling import SOURCE
from nightrun.formats.jil.writer import write_jil
from nightrun.formats.yaml.writer import bodies_of, write_yaml
from nightrun.model.estate import Definitions
from nightrun.model.kept_masks import hide_secrets

KINDS = [
    "job_type: CMD\ncommand: work",
    "job_type: BOX",
    'job_type: SQL\nsql_command: "select a: b from c"\nsp_arg: name=b\nsp_arg: name=a',
    "job_type: FTP\nftp_server_name: files\nftp_remote_name: /out/a",
    "job_type: FT\nwatch_file: /in/a\nwatch_file_min_size: 2K\nwatch_no_change: 3",
]
GROUPS = [
    ["owner: bob@host", "owner: bob@other", "owner: eve", "owner: CORP\\bob"],
    ["priority: 97", "priority: 98", "priority: 5"],
    ["machine: `pick`", "machine: one"],
    ["timezone: NewYork", "timezone: Europe/Paris"],
    ["chk_files: /tmp 100 /var 5", "chk_files: C\\: 5"],
    ['ulimit: n="10,20"\nulimit: c="0,unlimited"', 'ulimit: q="1,2"'],
    ['envvars: A="x, y"\nenvvars: B=2', 'envvars: A="x y"', 'envvars: A="x,y"'],
    ["max_exit_success: 2", "max_exit_success: 1"],
    ["success_codes: 0-1", "success_codes: 0", "success_codes: 0,3-5"],
    ["fail_codes: 9", "avg_runtime: 1.5", "alarm_if_fail: 0"],
    [
        f'date_conditions: {switch}\ndays_of_week: mo,tu\nstart_times: "{clocks}"\nrun_window: "09:00-12:00"'
        for switch in (0, 1)
        for clocks in ("10:00", "10:00, 11:30")
    ],
    ["heartbeat_interval: 5", "heartbeat_interval: 6"],
    ["resources: (CPU, VALUEOP=LT, VALUE=5)", "resources: (r, QUANTITY=1, FREE=A)"],
    ["blob_input: <auto_blobt>a: b\\:\n c</auto_blobt>"],
    ["send_notification: 0\nnotification_emailaddress: a@b", "send_notification: F\nnotification_emailaddress: c@d"],
]
SOME = st.tuples(*(st.sampled_from(["", *group]) for group in GROUPS)).map("\n".join)
OTHERS = """
insert_machine: a type: n node_name: a.example key_to_agent: hunter2 description: first
insert_machine: p type: w machine: a max_load: 5 factor: 0.5 machine: b factor: 2
insert_xinst: PRD xtype: a xmachine: far xcrypt_type: AES xkey_to_manager: hunter2
insert_job_type: mine command: /bin/mine
insert_job: j job_type: SQL connect_string: u/hunter2@db
sql_command: select 1
logon: hunter2
insert_blob: j blob_input: <auto_blobt>hunter2</auto_blobt>
insert_blob: j blob_file: /second
"""


def attributes(text):
    found = {}
    for pair in scan(SOURCE, text, Findings()):
        found.setdefault(pair.key, []).append(pair.value)
    return found


def edited(estate, script):
    editor, edits = Editor(estate, ()), {(kind, name): each for kind, named in estate for name, each in named.items()}
    for entry in entries_of(script):
        edits |= editor.play(entry, entry.statement, [])
    return Definitions.of({key: each for key, each in edits.items() if each is not None})


def stored_and_through_yaml(estate):
    return yaml(write_yaml(Definitions.model_validate_json(estate.model_dump_json()))).load.definitions


@QUICK
@given(st.sampled_from(KINDS), SOME, SOME)
def test_every_attribute_comes_out_as_it_was_last_given(kind, first, later):
    text = f"insert_job: a\n{kind}\n{first}"
    estate = edited(jil(text).load.definitions, f"update_job: a\n{later}")
    printed = attributes(export := write_jil(stored_and_through_yaml(estate)))
    assert (attributes(text) | attributes(later)).items() <= printed.items()
    assert not [key for key in printed if key.startswith("nightrun_")]
    assert jil(export).load.definitions == estate


@pytest.mark.parametrize("codes", ["0-1", "0", "0,3-5"])
def test_both_ways_to_give_success_codes_go_back(codes):
    estate = jil(f"insert_job: a command: x max_exit_success: 2 success_codes: {codes}").load.definitions
    export = write_jil(estate)
    assert {"max_exit_success: 2", f"success_codes: {codes}"} <= set(export.splitlines())
    assert jil(export).load.definitions == estate


@pytest.mark.parametrize(("given", "left"), [("success_codes: 0-1", 0), ("max_exit_success: 2 success_codes: 0-1", 2)])
def test_success_codes_can_be_cleared(given, left):
    estate = jil(f"insert_job: a command: x {given}").load.definitions
    assert edited(estate, "update_job: a success_codes:").jobs["a"].success_codes == ((0, left),)


def test_a_key_that_was_changed_in_yaml_wins_over_what_was_kept():
    text = write_yaml(jil("insert_job: a command: x owner: bob@host priority: 97 auto_delete: 1").load.definitions)
    printed = attributes(write_jil(yaml(text.replace("owner: bob\n", "owner: eve\n")).load.definitions))
    assert (printed["owner"], printed["priority"], printed["auto_delete"]) == (["eve"], ["97"], ["1"])


def test_machines_and_other_statements_keep_their_attributes():
    estate = edited(jil(OTHERS).load.definitions, "update_xinst: PRD xmachine: near\nupdate_machine: a port: 7")
    text = write_jil(stored_and_through_yaml(estate))
    assert jil(text).load.definitions == estate
    assert "machine: a\nfactor: 0.5\nmax_load: 5\nmachine: b\nfactor: 2\n" in text
    wanted = {"xmachine": ["near"], "port": ["7"], "type": ["n", "w"], "insert_blob": ["j", "j"]}
    assert wanted.items() <= attributes(text).items()
    assert text.index("insert_job_type") < text.index("insert_job:") < text.index("insert_blob")
    assert list(edited(estate, "delete_blob: j\ndelete_xinst: PRD").statements) == ["job_type mine"]


def test_what_could_be_a_password_is_hidden():
    bodies = bodies_of(jil(OTHERS).load.definitions)
    for named in bodies.values():
        for body in named.values():
            hide_secrets(body)
    text = write_jil(Definitions.model_validate(bodies), for_autosys=True)
    assert "hunter2" not in text
    assert "sql_command: select 1" in text
    assert "# Lacks: job j: connect_string, which only its editors may export" in text


def test_a_file_for_autosys_lists_what_it_lacks_and_holds_what_would_run_wrongly():
    estate = yaml("jobs: {a: {command: x, locks: [l]}, b: {command: x, runbook: wiki}}").load.definitions
    text = write_jil(estate, for_autosys=True)
    assert text.startswith("# Lacks: job a: locks; it is inserted ON_HOLD\n# Lacks: job b: runbook\n")
    assert "nightrun_" not in text
    assert [(job.initial_status, job.agent) for job in jil(text).jobs.values()] == [
        ("ON_HOLD", "localhost"),
        (None, "localhost"),
    ]


@pytest.mark.parametrize(
    ("written", "keys"),
    [
        ('chk_files: "/tmp 100 $DATA 2M"', "chk_files: {/tmp: 100, $DATA: 2048}"),
        ('ulimit: c="0,0", N="10, unlimited"\nulimit: t=5', 'ulimit: {c: 0, n: "10,unlimited", t: 5}'),
    ],
)
def test_disk_space_and_limits_mean_the_same_in_both_formats(written, keys):
    assert (
        jil(f"insert_job: a command: x\n{written}").jobs["a"] == yaml(f"jobs: {{a: {{command: x, {keys}}}}}").jobs["a"]
    )


def test_a_job_whose_attribute_an_earlier_version_dropped_waits_until_it_is_given_again():
    dropped = "chk_files is not supported (free disk space would not be checked)"
    estate = Definitions(jobs={"a": {"command": "x", "unsupported": [dropped]}})
    assert edited(estate, "update_job: a owner: bob").jobs["a"].unsupported == (dropped,)
    assert f"# Lacks: job a: {dropped}; it is inserted ON_HOLD" in write_jil(estate, for_autosys=True)
    assert edited(estate, "update_job: a chk_files: /tmp 1").jobs["a"].unsupported == ()
