import io
import os
import subprocess
import sys
import time

import pytest

from nightrun.errors import Refused, Unreachable
from nightrun.messages.commands import parse_command
from nightrun.model.patterns import is_pattern, matching
from nightrun.model.status import Status
from nightrun_cli.api import Api
from nightrun_cli.autosys import (
    autocal_asc,
    autoflags,
    autoping,
    autorep,
    autostatus,
    autosyslog,
    chk_auto_up,
    jil,
    job_depends,
    sendevent,
    statuses,
)

PROGRAMS = {
    each.main.name: each.main
    for each in (
        autocal_asc,
        autoflags,
        autoping,
        autorep,
        autostatus,
        autosyslog,
        chk_auto_up,
        jil,
        job_depends,
        sendevent,
    )
}
BEGAN, ENDED = "2030-03-01T02:00:00Z", "2030-03-01T02:05:09Z"


def job(name, status="INACTIVE", **more):
    empty = dict.fromkeys(("box", "run", "try", "start", "end", "exit_code", "next_start"))
    return (
        empty | {"job": name, "status": status, "type": "command", "noexec": False, "booked": [], "override": []} | more
    )


class Gateway:
    def __init__(self):
        self.sent, self.refusal, self.answers = [], None, {"deferred": [], "job/run/commands": []}
        self.code = "refused"
        self.jobs = [
            job("night", "RUNNING", type="box", run=7, start=BEGAN),
            job("alone"),
            job("load", "FAILURE", box="night", run=8, start=BEGAN, end=ENDED, exit_code=3, **{"try": 2}),
            job("mail", "ACTIVATED", box="night", noexec=True),
        ]

    def get(self, path, pattern=None, contents=False, **_):
        if path != "jobs":
            return self.answer(path)
        names = matching(pattern or "*", [row["job"] for row in self.jobs])
        if not names and not is_pattern(pattern):
            raise Refused(f"there is no job named {pattern}")
        return [row for row in self.jobs if row["job"] in names or (contents and row["box"] in names)]

    def get_bytes(self, path, **_):
        return self.answers[path].encode(), None

    def post(self, path, fields):
        self.sent.append(fields)
        return self.answer(path)

    def answer(self, path):
        if isinstance(found := self.answers[path], Exception):
            raise found
        return found

    def command(self, fields):
        parse_command({"id": "1"} | fields)
        self.sent.append(fields)
        return {"accepted": not self.refusal, "message": self.refusal or "done", "code": self.code, "problems": []}


@pytest.fixture
def gateway(monkeypatch):
    made = Gateway()
    with monkeypatch.context() as patch:
        patch.setattr(Api, "current", lambda *_, **__: made)
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield made
    time.tzset()


@pytest.fixture
def run(gateway, capsys):
    def run(line, *more, status=0):
        name, *words = line.split()
        assert PROGRAMS[name].run([*words, *more]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out + printed.err

    return run


def test_the_summary_has_fixed_columns_and_members_beneath_their_box(run):
    _, titles, rule, *rows = run("autorep -J ALL").splitlines()
    assert [len(part) for part in rule.split()] == [64, 20, 20, 5, 8, 7]
    assert titles[107:] == "ST/Ex Run/Ntry Pri/Xit"
    assert [(row[:64].rstrip(), row[65:]) for row in rows] == [
        ("night", "03/01/2030 02:00:00  -----                RU    7/1"),
        (" load", "03/01/2030 02:00:00  03/01/2030 02:05:09  FA    8/2      3"),
        (" mail", "-----                -----                AC/NE 0/0"),
        ("alone", "-----                -----                IN    0/0"),
    ]


@pytest.mark.parametrize(
    ("flags", "names"), [("-J night -L0", ["night"]), ("-j %l%", ["alone", "load", "mail"]), ("-J z%", [])]
)
def test_patterns_and_depth_choose_rows(run, flags, names):
    assert [row.split()[0] for row in run(f"autorep {flags}").splitlines()[3:]] == names


def test_detail_lists_each_try(run, gateway):
    tries = [{"try": 1, "agent": "srv", "start": BEGAN, "end": ENDED, "status": "FAILURE", "message": "a\nb"}]
    gateway.answers["job/run"] = {"run": {"run": 8}, "tries": tries}
    assert run("autorep -J load -d").splitlines()[7:10] == [
        "  RUNNING         03/01/2030 02:00:00    1  PD  03/01/2030 02:00:00   srv",
        "  FAILURE         03/01/2030 02:05:09    1  PD  03/01/2030 02:05:09   srv",
        "    <a\\nb>",
    ]


def test_autostatus_prints_one_word_that_autosys_knows(run):
    assert run("autostatus -J mail") == "ACTIVATED/ON_NOEXEC\n"
    assert "no job named nope" in run("autostatus -J nope", status=1)
    codes = {statuses.code(status.value, False) for status in Status}
    assert " ".join(sorted(codes)) == "AC FA IN NE OH OI PE QU RE RU RW ST SU TE"


@pytest.mark.parametrize(
    "line",
    [
        "autorep -J load -z",
        "autorep -G ALL -q",
        "autorep --json",
        "autostatus -J load -S ELSEWHERE",
        "sendevent -E STOP_DEMON",
        "sendevent -E KILLJOB -J load -k 9",
        "autorep -J load -o 3",
        "autosyslog -e",
        "sendevent -E CHANGE_STATUS -J load -s RUNNING",
        "sendevent -E JOB_ON_HOLD -J lo%",
        "job_depends -c -J load -e",
        "autocal_asc -D x",
        "jil -k",
    ],
)
def test_what_is_not_supported_is_said_and_sends_nothing(run, gateway, line):
    assert "not supported" in run(line, status=2)
    assert not gateway.sent


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("job_on_ice -J load -C why", {"command": "ice", "job": "load", "comment": "why"}),
        ("CHANGE_STATUS -s success -J load", {"command": "set-status", "job": "load", "status": "SUCCESS"}),
        ("SET_GLOBAL -G A=b=c", {"command": "set", "name": "A", "value": "b=c"}),
        ("SET_GLOBAL -G A=DELETE", {"command": "unset", "name": "A"}),
        ("MACH_OFFLINE -N srv", {"command": "agent", "state": "offline", "name": "srv"}),
        ("DELETEJOB -J load", {"command": "delete", "jobs": ["load"], "force": True}),
        ("COMMENT -jload -Cseen", {"command": "comment", "job": "load", "text": "seen"}),
        ("ALARM -A LATE -C feed", {"command": "alarm", "text": "LATE: feed"}),
        ("CHANGE_PRIORITY -Jload -q0", {"command": "set-priority", "job": "load", "priority": 100}),
        ("CHANGE_PRIORITY -J load -q 11", {"command": "set-priority", "job": "load", "priority": 90}),
        ("SEND_SIGNAL -J load -K 1,sigusr1", {"command": "signal", "job": "load", "signals": ["HUP", "USR1"]}),
        ("KILLJOB -B pay", {"command": "kill", "job": "mail"}),
    ],
)
def test_an_event_is_a_command_and_prints_nothing(run, gateway, flags, fields):
    gateway.answers["definitions"] = {"jobs": {"mail": {"labels": {"group": "pay"}}}}
    assert run(f"sendevent -E {flags}") == ""
    assert gateway.sent == [fields]


def test_a_start_is_deferred(run, gateway):
    run("sendevent -E STARTJOB -J load -T", "03/01/30 04:00")
    assert gateway.sent[0]["at"] == "2030-03-01T04:00:00+00:00"


@pytest.mark.parametrize(("code", "status"), [("refused", 0), ("not_found", 1), ("forbidden", 1), ("unable", 1)])
def test_only_an_event_that_is_not_taken_fails(run, gateway, code, status):
    gateway.refusal, gateway.code = "the same words", code
    assert "the same words" in run("sendevent -E STARTJOB -J load", status=status)


def test_a_file_of_events_goes_on_after_a_bad_line(run, gateway, tmp_path):
    (path := tmp_path / "events").write_text("# first\nsendevent -E 'KILLJOB\nsendevent -E KILLJOB -J load\n")
    assert f"{path}:2:" in run(f"sendevent -F {path}", status=1)
    assert len(gateway.sent) == 1


def test_jil_fails_if_any_statement_did(run, gateway, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfdelete_job: a\r\nexit\r\n")))
    gateway.answers["jil"] = [{"line": 1, "subcommand": "delete_job", "name": "a", "accepted": False, "message": "no"}]
    assert run("jil -q -V syntax", status=1) == "jil: line 1: delete_job: a: no\n"
    assert gateway.sent == [{"text": "delete_job: a\n", "dry_run": True}]


def test_calendars_are_overwritten_only_when_asked(run, gateway, tmp_path):
    gateway.answers["definitions"] = {"calendars": {"shut": {}, "ends": {"condition": "EOM"}}}
    (path := tmp_path / "days").write_text("calendar: shut\n03/01/2030\n")
    assert "-F overwrites" in run(f"autocal_asc -I {path}", status=1)
    run(f"autocal_asc -I {path} -F")
    assert (run("autocal_asc -l"), run("autocal_asc -le")) == ("ends\nshut\n", "ends\n")


def test_the_programs_import_no_heavy_library():
    imports = "; ".join(f"import nightrun_cli.autosys.{name}" for name in PROGRAMS)
    script = f"{imports}; import sys; assert not {{'click', 'pydantic', 'pydantic_core'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_any_event_is_deferred_and_only_its_like_is_canceled(run, gateway):
    run("sendevent -E KILLJOB -J load -C late -T", "03/01/2030 02:00")
    action = {"command": "kill", "job": "load"}
    assert gateway.sent.pop() == {"command": "defer", "action": action, "at": BEGAN[:-1] + "+00:00", "comment": "late"}
    waiting = [("kill", "load", BEGAN), ("kill", "load", ENDED), ("hold", "load", BEGAN), ("kill", "mail", BEGAN)]
    gateway.answers["deferred"] = [
        {"number": number, "command": verb, "job": name, "at": at, "name": None, "status": None}
        for number, (verb, name, at) in enumerate(waiting, 1)
    ]
    run("sendevent -E KILLJOB -J load -UT", "03/01/2030 02:00")
    run("sendevent -E KILLJOB -J load -U")
    assert "no such event" in run("sendevent -E JOB_ON_ICE -J load -U", status=1)
    assert [each["number"] for each in gateway.sent] == [1, 1, 2]


def test_flags_may_be_joined(run):
    assert run("autorep -jnight -swl0") == run("autorep -J night -L 0")
    assert run("autorep -nJ alone").splitlines()[3].index("-----") == 29


def test_queued_jobs_are_listed_alone(run, gateway):
    gateway.jobs += [job("locked", "LOCK_WAIT", box="night"), job("away", "PEND_MACH")]
    assert [row.split()[0] for row in run("autorep -Q").splitlines()[3:]] == ["locked", "away"]
    assert [row.split()[0] for row in run("autorep -Q RESWAIT").splitlines()[3:]] == ["locked"]


def test_chk_auto_up_has_a_digit_for_each_part_that_answers(run, gateway, monkeypatch):
    gateway.answers |= {"ping": {}, "health": {}}
    run("chk_auto_up", status=11)
    run("chk_auto_up -Qr111", status=111)
    gateway.answers["ping"] = Unreachable("no round trip")
    run("chk_auto_up", status=1)
    monkeypatch.setattr(gateway, "get", lambda *_, **__: gateway.answer("ping"))
    assert run("chk_auto_up -Q") == ""


def test_autoflags_prints_the_facts_that_are_asked_for(run):
    assert run("autoflags -a").split()[::6] == run("autoflags -in").split() == ["Nightrun", os.uname().nodename]
    assert len(run("autoflags -h")) == 9


def test_the_nested_conditions_take_one_request_and_open_each_job_once(run, gateway, monkeypatch):
    above = {"alone": ["left", "right"], "left": ["top"], "right": ["top", "theirs"], "top": ["alone"], "theirs": []}
    rows = [{"job": j, "condition": "&".join(n), "names": n, "withheld": not n} for j, n in above.items()]
    answers = [rows]
    monkeypatch.setattr(gateway, "answer", lambda path: answers.pop())
    assert [(line[:64].rstrip(), line[65:]) for line in run("job_depends -d -J alone").splitlines()[3:]] == [
        ("alone", "left&right"),
        (" left", "top"),
        ("  top", "alone"),
        ("   alone", "left&right"),
        (" right", "top&theirs"),
        ("  top", "alone"),
        ("  theirs", "(not your team's)"),
    ]
