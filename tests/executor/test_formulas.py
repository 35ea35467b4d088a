"""Formulas that do more with `env()` and `toFile()` than join text."""

from pathlib import Path

import pytest

from executor.test_values import CODE
from nightrun.model.formulas import literal

PROFILE = """STAGE=live; export TEXT='a "b"
' NAME=TEXT PYTHONHOME=/nowhere; PATH=/nowhere:$PATH; set -eu
"""


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_formula_reads_the_variables_of_the_profile(rig, shell):
    (profile := rig.home / "profile").write_text(PROFILE)
    rig.variables["NIGHTRUN_PROFILE"] = str(profile)
    formulas = {
        "CHOSEN": f"if env('STAGE') == 'live' then {literal(CODE)} else error('not live')",
        "ENDED": "env(env('NAME'))",
        "ABSENT": "env('UNSET')?",
        "FILE": "toFile(env('TEXT'), env('STAGE') ++ '.ini')",
    }
    command = 'printf "%s|" "$CHOSEN" "$ENDED" "${ABSENT-unset}" "$FILE"; cat "$FILE"; stat -c "|%a" "$FILE"'
    *values, path, content, mode = rig.up().prints(command, shell=shell, agent_env=formulas).split("|")
    assert values == [CODE, 'a "b"\n', "unset"]
    assert (Path(path).name, content, mode) == ("live.ini", 'a "b"\n', "400\n")
    rig.until(lambda: not Path(path).parents[2].exists())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("env('UNSET') == ''", "N has no value: the environment variable UNSET is not set"),
        ("toFile('', env('HOME'))", "is not the name of a file"),
        ("replaceAll(env('UNSET', '$(touch x)]'), '^', 'a' ++ substring('[', env('UNSET', 0)))", "could run"),
    ],
)
def test_a_try_whose_formula_fails_does_not_start(agent, formula, words):
    ended = agent.run("echo $((N))", agent_env={"N": formula})
    assert ended.outcome == "not_started"
    assert words in ended.detail
