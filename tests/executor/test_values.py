import os
import pwd
import re
from contextlib import closing
from pathlib import Path

import pytest

from executor.rig import Rig, is_alive
from nightrun.model.formulas import literal

CODE = '"; touch x; $(touch y) `touch z` $HOME'


def test_lines_under_either_name_become_values(agent):
    ended = agent.run(
        r"""printf 'a=1\r\n  b c = x=y \nno sign\n====\na=2\nempty=\n' >>"$NIGHTRUN_OUTPUT"
        printf 'last=%s' "$TEXT" >>"$SCHEDULER_RETURN_VALUES"; exit 3""",
        env={"TEXT": CODE},
    )
    assert (ended.outcome, ended.exit_code) == ("exited", 3)
    assert ended.values == {"a": "2", "b c": "x=y", "empty": "", "last": CODE}
    agent.until(lambda: not list(agent.spool.rglob("*.values")))


def test_a_job_that_writes_no_values_has_no_file_for_them(agent):
    assert agent.run('test ! -e "$NIGHTRUN_OUTPUT"').exit_code == 0


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (r"printf 'a=1\nb=\377\n' >", "line 2 is not UTF-8"),
        (r"printf 'a=\0\n' >", "line 1 holds a NUL"),
        ("seq -f 'name%g=value' 9000 >", "100,000 bytes"),
        ("yes a=1 | head -c 2000000 >", "1,048,576 bytes"),
        (r"printf 'a\033b=1' >", "on one line"),
        ("echo a=1 >other; ln -s $PWD/other", "not a regular file"),
        ("mkfifo", "not a regular file"),
        ("mkdir", "not a regular file"),
    ],
)
def test_values_that_cannot_be_passed_on_are_no_success(agent, command, reason):
    ended = agent.run(f'{command} "$NIGHTRUN_OUTPUT"')
    assert (ended.outcome, ended.exit_code, ended.values) == ("bad_output", 0, {})
    assert reason in ended.detail


def test_values_written_while_the_executor_is_down_are_reported(rig):
    go = rig.up().fifo()
    try_id = rig.start('echo a=1 >>"$NIGHTRUN_OUTPUT"; echo $$ >pid; read x <go; echo b=2 >>"$NIGHTRUN_OUTPUT"')
    shell = rig.pid("pid")
    rig.crash()
    go()
    rig.until(lambda: not is_alive(shell))
    assert rig.up().result(try_id).values == {"a": "1", "b": "2"}


def test_any_allowed_owner_has_its_script_and_gives_values(tmp_path):
    owner = "nobody" if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
    with closing(Rig(tmp_path, NIGHTRUN_OWNERS=owner)) as rig:
        script = '#!/bin/sh\nprintf "%s\\n" "who=$(id -un)" "script=$0" "file=$NIGHTRUN_OUTPUT" >>"$NIGHTRUN_OUTPUT"'
        values = rig.up().run(script, owner=owner).values
        assert values["who"] == owner
        rig.until(lambda: not Path(values["script"]).exists() and not Path(values["file"]).exists())


def test_a_file_from_a_formula_lasts_as_long_as_the_try(agent):
    same, other = f"toFile({literal(CODE)}, 'a b.ini')", "toFile('2', 'a b.ini') ++ ' ' ++ toFile('', '*.x')"
    command = 'cat "$A"; test "$A" = "$B" && echo && stat -c %a "$A" && echo "$A" && echo "$C"'
    content, mode, path, others = agent.prints(command, agent_env={"A": same, "B": same, "C": other}).splitlines()
    assert (content, mode, Path(path).name) == (CODE, "400", "a b.ini")
    assert re.fullmatch(r"\S+/a b\.ini \S+/[0-9]+\.x", others)
    assert path not in others
    agent.until(lambda: not Path(path).parents[1].exists())


@pytest.mark.parametrize("name", ["../x", "..", "", "x" * 300])
def test_a_file_from_a_formula_needs_a_plain_name(agent, name):
    assert agent.run("true", agent_env={"A": f"toFile('1', '{name}')"}).outcome == "not_started"
    assert not list(agent.spool.rglob("*.files"))
