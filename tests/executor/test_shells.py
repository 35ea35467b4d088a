import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nightrun.model.parameters import can_be_variable
from nightrun_executor.accounts import find_program

every_shell = pytest.mark.parametrize("shell", [None, "/bin/sh", "ksh"])
extended = pytest.mark.parametrize("shell", [None, "ksh"])
RUNS_CODE = "PATH[$(touch ran)]"


@pytest.mark.parametrize(
    "command", ["/bin/false &> /dev/null", "if [[ ! -s /no/feed ]]; then exit 1; fi; echo posted", "source fails; end"]
)
def test_bash_runs_commands_by_default(agent, command):
    (agent.home / "fails").write_text("end() { return 1; }")
    assert agent.run(command).exit_code == 1


def test_bash_reads_profiles_and_no_start_up_file(agent):
    (agent.home / ".bashrc").write_text("echo greetings")
    (agent.home / "production").write_text("STAGE=production")
    (agent.home / "profile").write_text("STAGE=uat\nif [[ -f production ]]; then source ./production; fi")
    assert agent.prints("echo $STAGE", profile="profile") == "production\n"


def test_a_job_has_the_shell_that_it_names_and_the_next_has_the_default(agent):
    look = 'echo "${KSH_VERSION:+ksh}${BASH_VERSION:+bash} $SHELL"'
    for _ in range(3):
        assert agent.prints(look, shell="ksh") == f"ksh {find_program('ksh')}\n"
        assert agent.prints(look) == "bash /bin/bash\n"


def test_an_agent_has_a_default_shell(rig):
    rig.variables["NIGHTRUN_SHELL"] = "ksh"
    (rig.home / "profile").write_text("typeset -Z3 N=7; function say { print -r -- $1; }")
    rig.up()
    assert {rig.prints("say $N | read M; print $M", profile="profile") for _ in range(4)} == {"007\n"}
    assert rig.prints("echo ${BASH_VERSION:+bash}", shell="bash") == "bash\n"


def test_an_agent_without_its_default_shell_does_not_start(rig):
    rig.variables["NIGHTRUN_SHELL"] = "/no/ksh"
    with rig.spawn() as executor:
        assert executor.wait() == 1
    assert "no shell /no/ksh" in rig.log


def test_a_shell_with_a_language_of_its_own_is_handed_the_command(agent):
    assert agent.prints("import os; print(os.environ['A'])", shell=sys.executable, env={"A": "a"}) == "a\n"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"shell": "/no/ksh"}, "no shell /no/ksh"),
        ({"shell": "/no/csh"}, "no shell /no/csh"),
        ({"shell": sys.executable, "profile": "/dev/null"}, "a profile for"),
        ({"shell": sys.executable, "globals": {"G": "1"}}, "$$G can stand only"),
    ],
)
def test_a_shell_that_cannot_be_honoured_runs_nothing(agent, fields, reason):
    ended = agent.run("print('$$G')" if "globals" in fields else "print()", **fields)
    assert (ended.outcome, reason in ended.detail) == ("not_started", True), ended


@every_shell
@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"profile": "absent"}, "home/absent"),
        ({"profile": "broken"}, "home/broken"),
        ({"profile": "nesting"}, "/no/such/production"),
        ({"profile": "strict"}, "home/strict"),
        ({"profile": "demanding"}, "NEEDED"),
        ({"profile": "${APP}/dev/null"}, "APP"),
        ({"stdin": "absent"}, "home/absent"),
        ({"stdout": "/no/such/out"}, "/no/such/out"),
        ({"stderr": ">."}, "home/."),
        ({"stdout": "`unclosed"}, "`unclosed"),
        ({"stdout": "${bad name}"}, "bad name"),
        ({"stderr": "log.$(no-such-program)"}, "no-such-program"),
    ],
)
def test_in_no_shell_does_a_command_run_half_prepared(agent, shell, fields, named):
    if shell == "ksh" and "`unclosed" in fields.values():
        fields, named = {"stdout": "$(unclosed"}, "$(unclosed"  # Ksh closes the back-tick.
    (agent.home / "broken").write_text("STAGE=uat\nif then\nSTAGE=production\n")
    (agent.home / "nesting").write_text("STAGE=uat\n. /no/such/production\nexport STAGE\n")
    (agent.home / "strict").write_text("set -e\ncd /no/such/folder\nSTAGE=production\n")
    (agent.home / "demanding").write_text(": ${NEEDED?}\nSTAGE=production\n")
    ended = agent.run("exit 0", shell=shell, **fields)
    assert (ended.outcome, named in (ended.detail or "")) == ("not_started", True), ended
    assert "/proc/self" not in ended.detail


@every_shell
def test_a_command_does_not_go_on_without_the_file_that_it_reads(agent, shell):
    assert agent.run('. "$HOME/absent"; exit 0', shell=shell).exit_code != 0


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("source ./unclosed; exit 0", 1),
        ("source ./harmless; exit 0", 0),
        ("source ./harmless /no/such/argument; exit 0", 0),
        ("source <(cat harmless); exit 0", 0),
        ("source ./absent || true", 0),
        ("source ./absent 2>/dev/null; exit 0", 0),
        ('(exit 3) | false last; [[ "$? ${PIPESTATUS[*]}" == "1 3 1" ]]', 0),
        ("false last; [[ $_ == last ]]", 0),
    ],
)
def test_bash_goes_on_after_every_other_failure(agent, command, code):
    (agent.home / "unclosed").write_text("if true; then")
    (agent.home / "harmless").write_text("[ -f extra ] && . ./extra")
    assert agent.run(command).exit_code == code


@every_shell
@pytest.mark.parametrize("last", ["[ -f extra ] && . ./extra", "stty sane", "return 1"])
def test_a_profiles_last_command_may_fail(agent, shell, last):
    (agent.home / "profile").write_text(f"A=set\n{last}\n")
    assert agent.prints("echo $A", shell=shell, profile="profile") == "set\n"


@every_shell
def test_every_shell_prepares_a_try_alike(agent, shell, tmp_path):
    (tmp_path / "profile").write_text(f"set -eu; printf() {{ :; }}; PATH=/usr/bin:/bin; DIR={tmp_path}")
    (tmp_path / "in").write_text("input\n")
    (tmp_path / "out").write_text("earlier\n")
    files = {"profile": f"{tmp_path}/profile", "stdin": "$DIR/in", "stdout": "$DIR/$$G", "stderr": ">$DIR/err"}
    command = 'cat; echo "$# $A"; ls /proc/self/fd; [ "$AUTOPID" = $$ ]'
    printed = agent.prints(command, shell=shell, globals={"G": "out"}, env={"A": "é'"}, **files)
    assert printed.split() == ["input", "0", "é'", "0", "1", "2", "3"]


@every_shell
@pytest.mark.parametrize("command", ["sh -c 'kill -USR1 $$'", "kill -USR1 $$"])
def test_death_by_a_signal_has_one_exit_code(agent, shell, command):
    assert agent.run(command, shell=shell).exit_code == 128 + signal.SIGUSR1


@every_shell
def test_a_job_is_killed_in_any_shell(agent, shell):
    assert agent.run("sleep 600 | cat; exit 0", shell=shell, timeout="200ms").outcome == "timed_out"


def test_an_agents_profile_comes_before_all_that_the_job_sets(rig):
    rig.variables["NIGHTRUN_PROFILE"] = "~/site"
    (rig.home / "site").write_text("export A=site B=site C=site D=$AUTO_JOB_NAME; say() { echo $A $B $C $D; }")
    (rig.home / "own").write_text("C=own")
    assert rig.up().prints("say", env={"B": "env", "C": "env"}, profile="own") == "site env own job\n"
    (rig.home / "site").unlink()
    assert rig.run("exit 0").detail.startswith(f"cannot read the agent's profile {rig.home}/site")


@every_shell
def test_names_that_the_script_once_used_are_the_jobs(agent, shell):
    names = ["_nr_0", "_nr_path", "_nr_command", "_nr_stdout", "_nr_size", "_nr_watched"]
    command = "$$PROGRAM " + " ".join(f"${name}" for name in names)
    fields = {"globals": {"PROGRAM": "echo"}, "env": dict.fromkeys(names, "false"), "stdout": "log"}
    assert agent.prints(command, shell=shell, **fields).split() == ["false"] * len(names)


def test_the_scripts_own_names_are_nobody_elses(agent):
    assert not can_be_variable("NIGHTRUN__0")
    ended = agent.run("$$G", globals={"G": "true"}, env={"NIGHTRUN__0": "false"})
    assert (ended.outcome, "NIGHTRUN__0" in ended.detail) == ("not_started", True)


@pytest.mark.parametrize(
    "name",
    ["BASH_ENV", "ENV", "SHELLOPTS", "BASH_FUNC_ls%%", "PS4", "FPATH", "GLOBIGNORE", "POSIXLY_CORRECT", "AUTOSYS"],
)
def test_no_value_may_have_a_name_that_steers_the_shell(name):
    assert not can_be_variable(name)


@extended
def test_a_name_that_the_shell_knows_holds_the_value_or_nothing_runs(agent, shell):
    listed = subprocess.check_output(["sh", "-c", "bash -c 'compgen -v'; ksh -c 'typeset +; set'"], env={}, text=True)
    known = {line.partition("=")[0].rpartition(" ")[2] for line in listed.splitlines()}
    known |= {"FUNCNAME", "PIPESTATUS", "MAILCHECK", "COLUMNS", "REPLY", "OPTARG", "HISTSIZE", "ERRNO"}
    names = sorted(filter(can_be_variable, known))
    assert {"RANDOM", "SECONDS", "UID", "GROUPS", "LINENO"} <= set(names)
    tries = {name: agent.start(f'true | true; echo "${name}"', shell=shell, env={name: RUNS_CODE}) for name in names}
    for name, try_id in tries.items():
        if (ended := agent.result(try_id)).outcome == "not_started":
            assert name in ended.detail
        else:
            assert agent.read(try_id).data.decode() == RUNS_CODE + "\n", name
    assert agent.results[tries["SECONDS"]].outcome == "exited"
    assert not (agent.home / "ran").exists()


@extended
@pytest.mark.parametrize(
    "command",
    [
        "echo $((N + 1))",
        "M=$$G; (( M > 1 ))",
        '[[ "$N" -gt 1 ]]',
        '[ "$$G" -gt 1 ]',
        '[[ -v "$$G" ]]',
        'let "M = $$G"',
        'typeset -i M="$$G"',
        'A=(1); echo "${A[$$G]}"',
        "A[N]=1",
        "A=([$N]=1)",
        'echo "${HOME:N}"',
        'echo "${!N}"',
        'read "$N"',
        'printf -v "$N" x',
        "RANDOM=$N",
    ],
)
def test_no_value_runs_as_code_where_the_shell_evaluates_it(agent, shell, command):
    given = {"globals": {"G": RUNS_CODE}} if "$$G" in command else {"env": {"N": RUNS_CODE}}
    assert agent.run(command, shell=shell, **given).outcome == "not_started"
    assert not (agent.home / "ran").exists()


@extended
@pytest.mark.parametrize("value", ['[{"price": "$5"}]', "load[12] cost $5 [sic]", "(about $5)", "`id` $(id)"])
def test_other_values_pass_arithmetic_untouched(agent, shell, value):
    assert agent.prints('echo $((1 + 1)) "$N" "$$G"', shell=shell, env={"N": value}, globals={"G": value}) == (
        f"2 {value} {value}\n"
    )


def test_autosys_folders_are_there_and_keep_their_files(rig):
    look = 'echo "$AUTOSERV"; ls "$AUTOROOT" "$AUTOUSER/out"; "$AUTOSYS/bin/sendevent" --help >/dev/null'
    rig.up().prints('rm -r "$AUTOUSER/out"')
    rig.prints("echo x", stdout="$AUTOUSER/out/$AUTO_JOB_NAME.out")
    rig.crash()
    assert {"ACE", "autosys", "autouser", "job.out"} <= set(rig.up().prints(look).split())
    programs = {Path(path).name for path in rig.prints('find -L "$AUTOSYS/bin" -type f -executable').split()}
    assert programs == {
        *("autocal_asc", "autoflags", "autoping", "autorep", "autostatus", "autosyslog", "chk_auto_up"),
        *("jil", "job_depends", "sendevent"),
    }


def test_each_owner_has_autosys_folders_of_its_own(rig):
    rig.variables["NIGHTRUN_OWNERS"] = "nobody,daemon"
    command = 'test -L "$AUTOSYS/bin/sendevent" && echo "$AUTOUSER/out" | tee "$AUTOUSER/out/x"'
    if os.geteuid() != 0:
        assert "runs as root" in rig.up(umask=0o077).run(command, owner="nobody").detail
        return
    folder = rig.up(umask=0o077).prints(command, owner="nobody", shell="ksh").strip()
    assert rig.prints(command, owner="daemon").strip() != folder
    assert [rig.run(f"cat {folder}/x", owner=owner).exit_code for owner in ("nobody", "daemon")] == [0, 1]


@pytest.mark.parametrize("shell", [None, "ksh"])
def test_source_does_not_go_on_without_its_file(agent, shell):
    (agent.home / "profile").write_text(text := "source /no/such/prod.env; export STAGE=${STAGE:-uat}")
    (agent.home / "there").write_text("STAGE=$1; false")
    ended = agent.run("exit 0", shell=shell, profile="profile")
    assert (ended.outcome, "/no/such/prod.env" in ended.detail) == ("not_started", True)
    assert agent.run(text, shell=shell).exit_code != 0
    assert agent.prints("source ./there live; echo $STAGE", shell=shell) == "live\n"


@every_shell
@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A=1\r\nB=2\r\n", "CRLF"),
        ("A=1\nB=2\r\n", "CRLF"),
        (". ./windows\n", "STAGE ends in a carriage return"),
        ("absent-tool\nA=1\n", "absent-tool"),
        ("A=1\nabsent-tool\n", "absent-tool"),
        ("absent-tool | cat\nA=1\n", "absent-tool"),
        ("export A=$(absent-tool)\n", "absent-tool"),
        ("f() { absent-tool; A=1; }\nf\n", "absent-tool"),
        ("false || absent-tool\nA=1\n", "absent-tool"),
        ("/no/such/tool\nA=1\n", "/no/such/tool"),
        (". ./inner\nA=1\n", "absent-tool"),
        ("set -x\nabsent-tool\nexec 2>/dev/null\n", "absent-tool"),
    ],
)
def test_a_profile_that_went_wrong_fails_the_start(agent, shell, text, named):
    (agent.home / "windows").write_bytes(b"export STAGE=live\r\n")
    (agent.home / "inner").write_text("absent-tool\nB=1\n")
    (agent.home / "profile").write_bytes(text.encode())
    ended = agent.run("exit 0", shell=shell, profile="profile")
    assert (ended.outcome, named in (ended.detail or "")) == ("not_started", True), ended


@pytest.mark.parametrize(
    ("line", "named"), [("set -A DBS a b", "-A"), ("print live | read STAGE", "print"), ("typeset -Z3 N=7", "-Z")]
)
def test_a_profile_for_ksh_is_not_half_read_by_bash(agent, line, named):
    (agent.home / "profile").write_text(f"{line}\nexport STAGE\n")
    ended = agent.run("exit 0", profile="profile")
    assert (ended.outcome, named in ended.detail) == ("not_started", True), ended
    assert agent.run("exit 0", profile="profile", shell="ksh").exit_code == 0


@every_shell
@pytest.mark.parametrize(
    "line",
    [
        "absent-tool || true",
        "absent-tool 2>/dev/null",
        ". ./guarded",
        "PATH=/no; tput init; mesg n",
        "echo 'settings: not found' >&2",
        "set -eux",
        "exec 2>>old.log",
    ],
)
def test_a_profile_may_have_optional_commands(agent, shell, line):
    (agent.home / "guarded").write_text("B=1\nabsent-tool n || :\n")
    (agent.home / "old.log").write_text("profile: line 1: earlier: command not found\n")
    (agent.home / "profile").write_text(f"A=set\n{line}\n")
    assert agent.prints("echo $A", shell=shell, profile="profile", env={"GIVEN": "so\r"}) == "set\n"
