import pytest

from formats.support import jil, yaml
from nightrun.formats.jil.writer import write_jil
from nightrun.formats.yaml.writer import write_yaml
from nightrun.model.estate import Definitions


@pytest.mark.parametrize("shell", ["/bin/ksh", "bash", "/opt/ast-93u+m/bin/ksh93", "/bin/csh"])
def test_a_shell_is_read_and_exported_in_both_formats(shell):
    result = jil(f'insert_job: a\ncommand: work\nshell: "{shell}"')
    assert (result.jobs["a"].shell, result.jobs["a"].unsupported, result.problems) == (shell, (), [])
    definitions = Definitions(jobs=result.jobs)
    assert jil(write_jil(definitions)).jobs == yaml(write_yaml(definitions)).jobs == result.jobs


def test_a_default_shell_is_for_commands_and_not_for_boxes():
    jobs = yaml("defaults: {shell: ksh}\njobs: {b: {type: box}, a: {command: work}}").jobs
    assert (jobs["a"].shell, jobs["b"].shell) == ("ksh", None)


@pytest.mark.parametrize("shell", ["bash -e", "bin/ksh", "/bin/", r"C:\cmd.exe"])
def test_what_is_no_shell_never_runs(shell):
    [problem] = yaml(f"jobs:\n  a:\n    command: work\n    shell: {shell}").problems
    assert (problem.severity, problem.line, "such as ksh" in problem.message) == ("error", 4, True)
    assert "the shell" in jil(f"insert_job: a\ncommand: work\nshell: {shell}").jobs["a"].unsupported[0]


def test_a_profile_in_another_language_is_unsupported():
    assert "a profile for csh" in jil("insert_job: a\ncommand: work\nshell: csh\nprofile: /p").jobs["a"].unsupported[0]


@pytest.mark.parametrize("comment", ["#owner: app@host", "  ## OWNER : app@host", "/* owner: app@host */"])
def test_a_commented_owner_draws_a_warning(comment):
    result = jil(f"insert_job: a\ncommand: work\nowner: x\ninsert_job: b\n{comment}\ncommand: work")
    [problem] = result.problems
    assert (problem.severity, problem.code, problem.line) == ("warning", "commented-owner", 5)
    assert problem.message.startswith("job b: its owner is commented out, so it will not run as app@host")
    assert result.jobs["b"].owner is None


@pytest.mark.parametrize(
    "rest",
    [
        "command: work\n#owner: old\nowner: new",
        "command: work\n#owner: old\nupdate_job: a\nowner: new",
        "job_type: BOX\n#owner: app",
        "command: work\n#insert_job: retired\n#owner: app",
        "command: work\n#owner:",
    ],
)
def test_a_comment_that_leaves_no_job_without_its_owner_draws_none(rest):
    assert not jil(f"insert_job: a\n{rest}").problems
