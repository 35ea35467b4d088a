import pytest

from formats.support import jil, jil_job
from nightrun.model.job import Job


@pytest.mark.parametrize(
    ("attributes", "fields"),
    [
        ("box_name: b  machine: m  owner: ops@host", {"box": "b", "agent": "m", "owner": "ops"}),
        ('profile: /etc/p  description: "Says: hello"', {"profile": "/etc/p", "description": "Says: hello"}),
        ('envvars: A=1, B="x, C=y"\nenvvars: D=a,b, E=', {"env": {"A": "1", "B": "x, C=y", "D": "a,b", "E": ""}}),
        ('std_in_file: "/c:\\in"  std_out_file: > "/a b"', {"stdin": "/c:\\in", "stdout": ">/a b"}),
        ('std_err_file: ">>/l/`date +%H\\:%M`"', {"stderr": ">>/l/`date +%H:%M`"}),
        ("condition: SUCCESS(x,1\\:30) AND done(y)", {"condition": "s(x,01.30) & d(y)"}),
        ("n_retrys: 2", {"retry": {"tries": 3, "delay": 15, "delay_step": 5, "max_delay": 300}}),
        ("term_run_time: 10", {"terminate_after": "10m"}),
        ("avg_runtime: 90", {"expected_duration": "90m"}),
        ("avg_runtime: 0", {}),
        ("max_exit_success: 4", {"success_codes": "0-4"}),
        ("success_codes: 3,20-30  max_exit_success: 4", {"success_codes": "3,20-30"}),
        ("fail_codes: 8", {"fail_codes": 8}),
        ("box_terminator: y  job_terminator: 1", {"box_terminator": True, "job_terminator": True}),
        ("auto_hold: YES  alarm_if_fail: n", {"auto_hold": True, "alarm_if_fail": False}),
        ("status: on_ice", {"initial_status": "ON_ICE"}),
        ("timezone: us/eastern", {"zone": "US/Eastern"}),
        ("timezone: EST5", {"zone": "Etc/GMT+5"}),
        ("group: g  permission: gx,wx", {"labels": {"group": "g", "permission": "gx,wx"}}),
        ("n_retrys: 0", {"retry": {"tries": 1}}),
        ("term_run_time: 0  status: INACTIVE  priority: 0  auto_delete: -1", {}),
    ],
)
def test_attributes_become_fields(attributes, fields):
    result = jil_job(attributes)
    job = result.jobs["a"]
    assert (job, result.problems) == (Job(command="true", jil=job.jil, **fields), [])
    assert all(line in attributes for line in job.jil)


@pytest.mark.parametrize(
    ("attributes", "cron"),
    [
        ('days_of_week: all  start_times: "18:30, 3:00"', ("0 3 * * *", "30 18 * * *")),
        ("days_of_week: MO, fr,su  start_times: 10\\:05", ("5 10 * * 0,1,5",)),
        ("start_mins: 30,00", ("0,30 * * * *",)),
    ],
)
def test_times_become_cron_lines(attributes, cron):
    schedule = jil_job(f"date_conditions: 1  {attributes}").jobs["a"].schedule
    assert (schedule.cron, schedule.repeated) == (cron, "second")


def test_times_need_date_conditions():
    result = jil_job('start_times: "03:00"  run_calendar: c  run_window: "02:00-04:00"')
    kept = {"start_times": "03:00", "run_calendar": "c", "run_window": "02:00-04:00"}
    assert (result.jobs["a"], result.warnings) == (Job(command="true", labels=kept), [(2, "times-ignored")])


@pytest.mark.parametrize("switch", ["0", "1"])
@pytest.mark.parametrize(
    ("attributes", "code"),
    [
        ('days_of_week: all  run_calendar: c  start_times: "01:00"', "conflict"),
        ('start_times: "01:00"  start_mins: 5', "conflict"),
        ('start_times: "24:00"', "bad-value"),
        ("start_mins: 60", "bad-value"),
        ("days_of_week: mo,xx  start_mins: 5", "bad-value"),
        ('run_window: "02:00"', "bad-value"),
        ('date_conditions: 1  start_times: "01:00"  must_start_times: "72:00"', "bad-value"),
        ("timezone: Europe/Pariss", "bad-value"),
        ("condition: s(x", "bad-condition"),
        ("status: RUNNING", "bad-value"),
        ("success_codes: 9-1", "bad-value"),
        ("envvars: 1A=x", "bad-value"),
        ("auto_hold: perhaps", "bad-value"),
        ("job_type: CDM", "bad-value"),
        ("box_success: s(x)", "bad-value"),
        ("watch_file: /tmp/x", "conflict"),
    ],
)
def test_real_faults_are_errors(switch, attributes, code):
    assert jil_job(f"date_conditions: {switch}\n{attributes}").errors == [(3, code)]


def test_days_need_times():
    assert jil_job("date_conditions: 1\ndays_of_week: all").errors == [(3, "missing")]


def test_an_unbracketed_mix_is_stored_as_it_is_read():
    result = jil_job("condition: s(x) | s(y) & s(z)")
    assert (result.jobs["a"].condition, result.warnings) == ("(s(x) | s(y)) & s(z)", [(2, "mixed-operators")])


@pytest.mark.parametrize(
    ("attributes", "word"),
    [
        ("job_type: FTP", "FTP"),
        ("job_type: SQL\nsql_command: select 1", "SQL"),
        ("date_conditions: 1  timezone: XYZ-5:10", "time zone"),
        ("resources: (CPU, VALUEOP=LT, VALUE=5)", "real resource"),
        ("machine: `pick`", "run time"),
        ("shell: /bin/ksh -x", "ksh"),
        ("chk_files: C\\: 100", "chk_files"),
        ("blob_input: <auto_blobt>one\ninsert_job: b</auto_blobt>", "blob_input"),
        ("std_in_file: $$blobt", "blob"),
        ("owner: CORP\\ops", "Windows"),
        ("override_job: a  command: false", "override_job"),
    ],
)
def test_what_could_run_wrongly_loads_and_cannot_start(attributes, word):
    (job,) = jil_job(attributes).jobs.values()
    assert word in "".join(job.unsupported)
    assert job.schedule is None


def test_a_box_can_be_retried():
    box = jil("insert_job: b  job_type: b  n_retrys: 1").jobs["b"]
    assert (box.retry.tries, box.unsupported) == (2, ())


@pytest.mark.parametrize(
    "attributes",
    ["heartbeat_interval: 5", "auto_delete: 0", "notification_template: late"],
)
def test_housekeeping_attributes_warn_and_let_the_job_run(attributes):
    result = jil_job(attributes)
    assert (result.jobs["a"].unsupported, result.warnings) == ((), [(2, "unsupported")])


def test_an_avg_runtime_that_cannot_be_read_is_only_a_warning():
    result = jil_job("avg_runtime: 1.5")
    (kept,) = result.jobs["a"].jil
    assert (result.jobs["a"], kept.partition(":")[0]) == (Job(command="true", jil=(kept,)), "avg_runtime")
    assert [problem.severity for problem in result.problems] == ["warning"]
