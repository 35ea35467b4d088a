"""Commands that were written for Windows, or pasted from a document."""

import json
import random
from xml.sax.saxutils import escape

import pytest

from formats.support import jil, jil_job, live, yaml
from nightrun.formats.common.microsoft import windows_line
from nightrun.formats.jil.edits.amend import amended_job
from nightrun.formats.jil.script import entries_of

WINDOWS = [
    r"D:\batch\close.cmd",
    r'"C:\Program Files\Ledger\post.exe" /all',
    "c:/batch/close.bat",
    r"\\files01\batch\close.exe",
    r".\close.ps1",
    "close.BAT 2030",
    "call close.cmd",
    r"%BATCH_HOME%\close",
    "cmd /c dir",
    "CMD.EXE /C close",
    "powershell -File close.ps1",
    "robocopy in out",
    r"java -jar C:\apps\close.jar",
    r'copy /y "C:\my files\a" b',
    "del /q old.txt",
    "ping -n 5 localhost >nul",
    "@echo off\nclose\necho done",
    "\n  @ECHO OFF\r\necho done",
    "rem closes the books\necho done",
    "echo %SCHEDULER_PARAM_DAY%",
    "close\nif errorlevel 1 goto failed",
    "close\nexit /b 0",
    "close\nexit %ERRORLEVEL%",
    "for %%f in (*.csv) do load %%f",
    r"echo done > D:\batch\flag.txt",
    r'echo done > "D:\my batch\flag.txt"',
    r"echo %date:~0,4% >> D:\logs\x.log",
    "echo %date:~0,4%",
    r"sort < C:\in\a.txt > C:\out\b.txt & echo ok",
    r"load C:\in\a.txt & echo ok",
    "set ENV=PROD && echo %ENV%",
    "sqlcmd.exe -i x.sql & echo done",
    "post.exe -a 2>&1 & echo done",
    "echo begun && close.bat",
]
UNIX = [
    "./model.exe input",
    "model.exe input",
    "/opt/batch/close.cmd",
    "$BIN/close.bat",
    "mono Close.exe",
    "wine x.exe & echo begun",
    "model.exe a & model.exe b & wait",
    "model.exe a >log 2>&1 && echo done",
    r"smbclient //win/c -c 'put a C:\x' > log",
    r"ssh win 'dir C:\ > D:\list & echo %DAY%'",
    r'echo "a > D:\x"',
    "pwsh ./close.ps1",
    "cmd /data/in",
    "date +%Y%m%d_%H%M%S",
    "echo `date +%d_%b%Y`",
    "echo 100% done, 5% left",
    "autorep -J %LOAD%",
    "psql -c \"select 1 where a like '%ABC%'\"",
    r"sed s:\t:,:g in",
    r"ssh win01 'C:\batch\close.cmd'",
    r"ssh win01 dir C:\batch",
    "ssh win01 \\\n  close.cmd",
    r'grep "C:\temp" log',
    r"\rm -f old",
    "scp a:/in/x /data",
    "zip out.zip close.bat",
    "close > /dev/null",
    "cat > close.bat <<'END'\n@echo off\nexit /b 0\nEND",
    "sqlplus x <<END\nrem a remark\n@setup\nEND",
    'printf %s "\n@echo off\n" > close.bat',
    "# was C:\\batch\\close.cmd\nclose",
    "#!/usr/bin/env python3\nrem = 3\n@call\ndef f(): ...",
    "echo %DAY%\necho $DAY",
    "if exists; then cd /d/e; fi",
    "set -e\ntype ls\nmkdir /d",
]


@pytest.mark.parametrize("command", WINDOWS)
def test_a_windows_command_is_recognised(command):
    assert windows_line(command) in [line.strip() for line in command.split("\n")]


@pytest.mark.parametrize("command", UNIX)
def test_a_unix_command_is_not(command):
    assert windows_line(command) is None


def test_unix_commands_stay_so_in_any_company():
    chance, simple = random.Random(1), [command for command in UNIX if "\n" not in command]
    for _ in range(500):
        assert windows_line(chance.choice(["\n", " && ", "; "]).join(chance.sample(simple, 4))) is None


def test_every_format_marks_it_unsupported():
    script = "@echo off\r\ncopy a b\r\necho done"
    job = {"agentName": "a", "executable": {"TYPE": "ShellScriptExecutable", "script": script}}
    workflow = {"TYPE": "Workflow", "instructions": [{"TYPE": "Execute.Named", "jobName": "j"}], "jobs": {"j": job}}
    result = live(
        {
            "a.jil": 'insert_job: a\ncommand: "D\\:\\batch\\close.cmd"\n',
            "b.yaml": json.dumps({"jobs": {"b": {"command": script}}}),
            "c.job.xml": f'<job><script language="shell">{escape(script)}</script></job>',
            "d.job.xml": r'<job><process file="C:\batch\close.exe" param="-a"/></job>',
            "e.workflow.json": json.dumps(workflow),
        }
    )
    assert sorted(result.jobs) == ["a", "b", "c", "d", "e/j"]
    assert all(job.unsupported[0].startswith("a Windows command (") for job in result.jobs.values())
    assert len({problem.file for problem in result.problems if problem.code == "unsupported"}) == 5


@pytest.mark.parametrize("keys", [r"command: x, stdout: '>C:\logs\a'", r"watch: {file: '\\files01\in\a'}"])
def test_so_is_a_windows_path(keys):
    assert yaml(f"jobs: {{a: {{{keys}}}}}").jobs["a"].unsupported[0].startswith("a Windows path as")


def test_an_update_of_the_command_mends_the_job():
    job = jil("insert_job: a  command: close.bat").jobs["a"]
    same, mended = (entries_of(f"update_job: a  {change}")[0].statement for change in ("owner: x", "command: close"))
    assert amended_job("a", job, same, []).unsupported == job.unsupported != ()
    assert amended_job("a", job, mended, []).unsupported == ()


@pytest.mark.parametrize(
    ("attribute", "said"),
    [
        ("command: \u201c/opt/post\u201d", "left double quotation mark (U+201C)"),
        ("command: post \u2018a b\u2019", "left single quotation mark"),
        ("command: post\u00a0--all", "no-break space (U+00A0)"),
        ("command: post \u2013all", "an en dash"),
        ("envvars: A=\u201cprod\u201d", "left double quotation mark"),
        ("std_out_file: /logs/\u200bpost", "zero width space"),
        ("profile: /etc/my\u00a0profile", "no-break space"),
    ],
)
def test_a_pasted_character_draws_a_warning_and_stays(attribute, said):
    key, _, value = attribute.partition(": ")
    result = jil(f"insert_job: a\n{attribute}\n" + ("" if key == "command" else "command: true\n"))
    assert result.warnings == [(2, "pasted-character")]
    assert said in result.said
    job = result.jobs["a"]
    assert value in (*vars(job).values(), *map("=".join, job.env.items()))


def test_other_letters_and_descriptions_draw_none():
    assert jil_job("description: \u201cclose\u201d\nstd_out_file: /logs/m\u00e4rz \u2013 2030").problems == []


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (r"command: D\:\batch\close.bat", "unsupported"),
        (r'watch_file: "D:\in\feed"', "unsupported"),
        ("command: \u201c/opt/post\u201d", "pasted-character"),
        ("#owner: oracle", "commented-owner"),
    ],
)
def test_an_update_is_checked_without_its_job(line, code):
    assert code in [problem.code for problem in jil(f"update_job: a\n{line}\n").problems]
