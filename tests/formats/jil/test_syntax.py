import pytest

from formats.support import jil, jil_job


@pytest.mark.parametrize(
    "text",
    [
        "insert_job: a  job_type: CMD  command: run it  machine: m",
        "insert_job:a command:run it machine:m",
        "\ufeffINSERT_JOB: a\tJob_Type: c\r\n\tCommand:\trun it \r\n\tmachine : m\r\n",
        "insert_job: a\rcommand: run it\rmachine: m\r",
        "/* one\n insert_job: b */\ninsert_job: a /* two */\n  #group: x\ncommand: run it /* 3 */\nmachine: m\n",
        'insert_job: a\npermission:\ncondition: owner:\ndescription: ""\ncommand: "run it"\nmachine: "m"',
        "insert_job: a\ncommand: run \\\n   it\nmachine: m",
    ],
)
def test_spellings_of_one_job(text):
    result = jil(text)
    assert result.jobs == jil("insert_job: a\ncommand: run it\nmachine: m").jobs
    assert not result.problems


@pytest.mark.parametrize(
    "command",
    [
        "echo note: done",
        "Note: first",
        "curl https://example.com:8080/a?b=c:d",
        "scp report machine1:/tmp",
        "rm dir/* # not a comment",
        'echo "owner: x /* kept */"',
        "echo 'status: fine' | tr -d '\"'",
        r'echo "a \" machine: b"',
        '"my tool" "its argument"',
        r"C:\tools\run.bat D:\data",
        "echo `date +%H:%M` it's $$DAY",
    ],
)
def test_a_command_is_kept_as_written(command):
    result = jil(f"insert_job: a\ncommand: {command}\nmachine: m")
    assert (result.jobs["a"].command, result.jobs["a"].agent, result.problems) == (command, "m", [])


@pytest.mark.parametrize(
    ("written", "command"),
    [
        (r"C\:\tmp\x owner\: y", r"C:\tmp\x owner: y"),
        ('"ls /*"', "ls /*"),
        (r'"echo \"hi\""', 'echo "hi"'),
        ('"echo "hi" there"', 'echo "hi" there'),
    ],
)
def test_escapes_and_outer_quotes_are_removed(written, command):
    assert jil(f"insert_job: a\ncommand: {written}").jobs["a"].command == command


def test_values_run_on():
    job = jil_job(
        'condition: s(x) &\n  # why\n  s(y)\ndate_conditions: 1\nstart_times: "01:00,\n02:00"\n'
        'description: "Nightly.\nOwner: finance"'
    ).jobs["a"]
    assert (job.condition, job.schedule.cron) == ("s(x) & s(y)", ("0 1 * * *", "0 2 * * *"))
    assert (job.description, job.owner) == ("Nightly.\nOwner: finance", None)


@pytest.mark.parametrize(
    ("text", "line", "nearest"),
    [
        ("command: true\nconditon: s(b)", 3, "condition"),
        ("command: true conditon: s(b)", 2, "condition"),
        ("command: true conditon:s(b)", 2, "condition"),
        ("command: true n_retries: 2", 2, "n_retrys"),
        ("command: true std_out_fle:/tmp/x", 2, "std_out_file"),
        ("command: true   box: b", 2, ""),
        ("machine: m colour: red\ncommand: true", 2, ""),
        ("command: true\nbox name: b", 3, "box_name"),
        ("comand: true", 2, "command"),
        ("command: true\nconditon:", 3, "condition"),
        ("command: true\ninsert_jb: b\ncommand: false", 3, "insert_job"),
        ("job_type: SQL\nsql_command: x\nbox_nme: b", 4, "box_name"),
    ],
)
def test_a_mistyped_key_is_one_error(text, line, nearest):
    result = jil(f"insert_job: a\n{text}")
    assert result.errors == [(line, "unknown-key")]
    assert not nearest or f"did you mean {nearest}?" in result.said


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("insert_job: a\ncommand: true\ncondition s(b)", 3),
        ('insert_job: a\ncommand: echo "x\ninsert_job: b\ncommand: echo "y"', 2),
        ("insert_job: a\ncommand: ls /*\n/* next */\ninsert_job: b command: true", 2),
        ("insert_job: a command: true\n/* never closed", 2),
        ("\n\nsome prose\ninsert_job: a command: true", 3),
        ("command: true\nmachine: m", 1),
    ],
)
def test_broken_syntax_names_its_line(text, line):
    assert jil(text).errors == [(line, "syntax")]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("command: echo owner: bob", (2, "ambiguous-colon")),
        ("command: first\nsecond", (3, "run-on")),
        ("command: first\ncommand: second", (3, "repeated-key")),
        ("command: true\n/* open\nmachine: m\n/* next */", (3, "long-comment")),
    ],
)
def test_what_may_be_misread_draws_a_warning(text, warning):
    result = jil(f"insert_job: a\n{text}")
    assert (result.errors, result.warnings) == ([], [warning])


def test_files_joined_with_their_byte_order_marks():
    assert list(jil("\ufeffinsert_job: a command: x\n\ufeffinsert_job: b command: y").jobs) == ["a", "b"]


@pytest.mark.parametrize("filler", ["owner: x\n", '"x" '])
def test_an_endless_statement_is_refused(filler):
    assert [code for _, code in jil_job(f"profile: {filler * 100_000}").errors] == ["too-large"]


def test_every_fault_is_reported():
    result = jil("insert_job: a\nn_retrys: x\nmachine: a/b\ninsert_job: b\ninsert_job: c # old\ninsert_job:")
    assert result.errors == [(2, "bad-value"), (3, "bad-value"), (4, "bad-value"), (5, "bad-name"), (6, "bad-name")]
