"""A job finds its lines in its own file at once, unless it must get a pipe so as not to empty that file."""

import gzip
import os
import random
import subprocess

import pytest

from nightrun.messages.agent import OutputMissing
from nightrun_executor.shell.script_names import script_names
from nightrun_executor.shim.reopening import reopened, signs_in, signs_in_scripts

SHELLS = [None, "sh", "ksh"]


@pytest.fixture(scope="module")
def home(agent):
    (agent.home / "my app").mkdir()
    for name, text in {
        "my app/warn": "#!/bin/sh\necho b >/dev/stderr\n",
        "calm": "#!/bin/sh\n# Never write to /dev/stderr.\necho b >&2\n",
        "outer": "#!/bin/sh\n'./my app/warn'\n",
        "functions": "warn() { echo b >/proc/$$/fd/2; }\n",
        "paths": 'set -eux; APP="$HOME/my app"; PATH=$APP:$PATH; set +x\n',
    }.items():
        (agent.home / name).write_text(text)
        (agent.home / name).chmod(0o755)
    return agent.home


def reasons(agent, ended):
    return [each.reason for each in agent.heard if isinstance(each, OutputMissing) and each.try_id == ended.try_id]


@pytest.mark.parametrize("shell", SHELLS)
def test_lines_are_in_the_file_as_soon_as_they_are_printed(agent, home, shell):
    command = "for n in $(seq 200); do echo a; echo b >>log; ./calm; done; grep -c . log >count"
    ended = agent.run(command, shell=shell, stdout=">log", stderr=">log")
    assert ((home / "log").read_text(), (home / "count").read_text()) == ("a\nb\nb\n" * 200, "600\n")
    assert (ended.exit_code, reasons(agent, ended)) == (0, [])


def test_a_job_can_compress_its_own_log(agent):
    ended = agent.run("seq 50000; echo TRAILER; gzip -f z.log", stdout=">z.log")
    assert gzip.decompress((agent.home / "z.log.gz").read_bytes()).endswith(b"\n50000\nTRAILER\n")
    assert (ended.outcome, ended.exit_code, reasons(agent, ended)) == ("exited", 0, [])


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("command", "fields"),
    [
        ("~/'my app'/warn", {}),
        ("cd 'my app' && nice -n 1 ./warn", {}),
        ('D="$HOME/my app"; sh -e "$D/warn"', {}),
        ('"./$$DIR/warn"', {"globals": {"DIR": "my app"}}),
        ('x="$(warn)"', {"profile": "paths"}),
        ("sh -c 'true; warn'", {"profile": "paths"}),
        ('"$APP"/warn', {"profile": "paths"}),
        ("warn", {"profile": "functions"}),
        (". ./functions; warn", {}),
        ("echo b >$LOG", {"env": {"LOG": "/dev/fd/2"}}),
    ],
)
def test_a_job_that_is_seen_to_reopen_its_output_loses_nothing(agent, home, shell, command, fields):
    (home / "kept").write_text("yesterday\n")
    agent.prints(f"echo a; {command}; echo c", shell=shell, stdout="kept", stderr="kept", **fields)
    assert (home / "kept").read_text() == "yesterday\na\nb\nc\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("command", "fields", "direct"),
    [
        ("echo b >/dev/stderr", {"stdout": ">out"}, 1),
        ("~/'my app'/warn", {"stdout": ">out", "stderr": ">err"}, 1),
        ("echo b >/dev/stdout", {"stdout": ">out", "stderr": ">err"}, 2),
    ],
)
def test_the_stream_that_is_not_reopened_gets_its_file_directly(agent, home, shell, command, fields, direct):
    ended = agent.run(f"{command}; cd /proc/$$/fd && [ -f {direct} ] && [ -p {3 - direct} ]", shell=shell, **fields)
    assert (ended.outcome, ended.exit_code) == ("exited", 0)


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("command", "fields"),
    [
        ("exec 2>&1; echo b >/dev/stderr", {"stdout": "kept"}),
        ("~/'my app'/warn 2>&1", {"stdout": "kept"}),
        ("~/'my app'/warn", {"stdout": "kept", "stderr": "/dev/stdout"}),
        ("echo b >/dev/stdout", {"stdout": "kept", "stderr": "./kept"}),
    ],
)
def test_a_file_that_is_reopened_through_the_other_stream_loses_nothing(agent, home, shell, command, fields):
    (home / "kept").write_text("yesterday\n")
    assert agent.prints(f"echo a; {command}; echo c", shell=shell, **fields) == "a\nb\nc\n"
    assert (home / "kept").read_text() == "yesterday\na\nb\nc\n"


def test_a_file_that_is_emptied_unforeseen_brings_a_warning(agent, home):
    (home / "lost").write_text("yesterday\n")
    ended = agent.run("./outer", stderr="lost")
    [reason] = reasons(agent, ended)
    assert (ended.outcome, "emptied" in reason, ">&2" in reason) == ("exited", True, True)


def test_an_error_file_that_names_the_output_empties_nothing(agent):
    (agent.home / "both").write_text("yesterday\n")
    agent.prints("echo a; echo b >&2", stdout="both", stderr=">/dev/stdout")
    assert (agent.home / "both").read_text() == "yesterday\na\nb\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("field", ["stdout", "stdin"])
def test_a_file_that_cannot_be_opened_is_named_once(agent, shell, field):
    assert agent.run("true", shell=shell, **{field: "/no/such/x.log"}).detail.count("/no/such/x.log") == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x | tee /dev/stderr", "stderr"),
        ("x >>/dev/stdout; y >/dev/stdout", "stdout"),
        ("x >/proc/self/fd/1", "stdout"),
        ('x >> "/dev/stderr"', "neither"),
        ("  # x >/dev/stderr", "neither"),
        ("x >/dev/fd/12 </dev/stdin", "neither"),
        ("x 2>&1; y >&2", "neither"),
        ("x >/dev/stdout; y >/dev/stderr", "both"),
        ("exec 2>&1; x >/dev/stderr", "both"),
        ("exec 2>>/dev/stdout; x >/dev/stderr", "both"),
        ("exec 3>&1 2>&3; x >/dev/stderr", "both"),
        ("x 2>&1 || y >/dev/stderr", "both"),
        ("{ echo a >/dev/stdout; } >&2", "both"),
        ("x >/dev/null 2>&1; y 2>&1 | z; x >/dev/stderr", "stderr"),
        ('echo "a; b" >&2; x >/dev/stdout', "stdout"),
    ],
)
def test_what_counts_as_reopening(text, expected):
    assert reopened(signs_in(text.encode())) == expected


def test_programs_and_pipes_are_not_read_as_scripts(tmp_path):
    (tmp_path / "program").write_bytes(b"\x7fELF\0 >/dev/stderr")
    os.mkfifo(tmp_path / "pipe")
    assert not signs_in_scripts(str(tmp_path), "", ["program", "pipe", "missing", "x" * 5000])


@pytest.mark.parametrize("seed", range(10))
def test_looking_for_scripts_runs_nothing_and_never_breaks_the_shell(tmp_path, seed):
    chance = random.Random(seed)
    pieces = [
        *" ;\n'\"`\\$(){}=~*#é",
        "$(>ran)",
        "`>ran`",
        "$A",
        "${A}",
        "${A?}",
        "$$G",
        "$$(G)",
        "A=",
        "sh -c ",
        ".sh",
    ]
    commands = ["".join(chance.choices(pieces, k=20)) for _ in range(100)]
    lines = [f": {' '.join(script_names(command, {'G': '$(>ran)'}))}" for command in commands]
    done = subprocess.run(["sh", "-eu"], input="\n".join(lines).encode(), cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, b"", [])
