"""An export as an archive, and what its workflows take from its other files."""

import json
import tarfile
from io import BytesIO

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.js7 import WEEKDAYS, assigned, run, schedule, shell, workflow, zipped
from formats.support import files, live
from nightrun.formats.common import archives

EXPORT = {
    "meta_inf": '{"vInventorySchema": "1.6.0"}',
    "daily/w.workflow.json": workflow(run("a"), a=shell("##!include hello", jobResourceNames=["db"])),
    "daily/s.schedule.json": json.dumps(schedule("w", assigned("days", "06:00:00"))),
    "daily/in.fileordersource.json": '{"workflowName": "w", "directoryExpr": "\'/in\'", "pattern": "a|b"}',
    "days.calendar.json": json.dumps(WEEKDAYS),
    "db.jobresource.json": '{"env": {"HOST": "$host"}, "arguments": {"host": "db.example"}}',
    "hello.includescript.json": '{"script": "echo hello"}',
    "__MACOSX/daily/._w.workflow.json": "\0\5\26\7",
}


def tarred(contents, kind=tarfile.REGTYPE):
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in contents.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size, info.type = len(text) * (kind == tarfile.REGTYPE), kind
            archive.addfile(info, BytesIO(text.encode()))
    return packed.getvalue()


def test_a_folder_and_both_archives_give_the_same():
    results = [live(EXPORT), files({"x.zip": zipped(EXPORT)}), files({"x.tar.gz": tarred(EXPORT)})]
    assert [result.problems for result in results] == [[], [], []]
    defined = results[0].load.definitions
    assert all(result.load.definitions.model_dump() == defined.model_dump() for result in results)
    assert (defined.jobs["w/a"].command, defined.jobs["w/a"].env) == ("echo hello", {"HOST": "db.example"})
    assert (list(defined.orders), defined.chains["w"].files[0].regex) == (["w,s"], r"\A(?:a|b)\Z")


def test_an_error_names_the_archive_the_member_and_the_line():
    result = files({"x.zip": zipped(EXPORT | {"db.jobresource.json": '{\n"env": ,}'})})
    errors = [
        (each.file[each.file.index("x.zip") :], each.line) for each in result.problems if each.severity == "error"
    ]
    assert errors == [("x.zip/daily/w.workflow.json", 1), ("x.zip/db.jobresource.json", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(EXPORT)[:-30], "no whole"),
        (tarred(EXPORT)[:-9], "no whole"),
        (zipped({"../w.lock.json": "{}"}), "leads out"),
        (tarred({"w.lock.json": ""}, tarfile.SYMTYPE), "is a link"),
        (zipped({"w.lock.json": " " * (2**23 + 1)}), "more than 8 MiB"),
        (zipped({"jobs.jil": "insert_job: a"}), "no file of a JS7 export"),
    ],
    ids=range(6),
)
def test_a_bad_archive_defines_nothing(content, cause):
    result = files({"x.zip": content})
    assert cause in result.said
    assert not any(result.load.origins.values())


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_what_an_archive_unpacks_to_is_limited(pack, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 50_000)
    assert files({"x.zip": pack({"a": " " * 30_000, "b": " " * 30_000})}).errors == [(0, "too-large")]


@settings(max_examples=60)
@given(st.sampled_from([zipped, tarred]), st.integers(0, 9999), st.integers(0, 255))
def test_no_damage_raises(pack, at, byte):
    content = bytearray(pack(EXPORT))
    content[at % len(content)] = byte
    files({"x.zip": bytes(content)})


def test_a_workflow_in_yaml_is_the_same_as_in_json():
    text = workflow(run("a", label="1", defaultArguments={"n": 1}), a=shell("true", failOnErrWritten=True, timeout=5))
    as_yaml = files({"w.workflow.yaml": yaml.safe_dump(json.loads(text))})
    assert as_yaml.jobs["w/a"].fail_on_stderr
    assert as_yaml.load.definitions.model_dump() == files({"w.workflow.json": text}).load.definitions.model_dump()
    assert list(files({"own.workflow.yaml": "jobs: {a: {command: x}}"}).jobs) == ["a"]


def test_what_is_missing_is_named():
    alone = {name: text for name, text in EXPORT.items() if name.startswith("daily/")}
    said = live(alone).said
    assert all(each in said for each in ("job resource db is not in", "script hello is not in", "calendar days"))
    assert "workflow w is not in these files" in live({"in.fileordersource.json": alone.popitem()[1]}).said


def test_an_include_replaces_text():
    script = shell("""##!include greet --replace="WHO","a, b" --replace='%','"'\ndone""")
    result = live({"w.workflow.json": workflow(a=script), "greet.script.json": '{"script": "echo %WHO%"}'})
    assert result.jobs["w/a"].command == 'echo "a, b"\ndone'


def test_a_job_beats_its_resources_and_the_first_resource_the_rest():
    job = shell(executable={"env": {"A": "JobResource:two:v ++ 1"}}, jobResourceNames=["one", "two"])
    result = live(
        {
            "w.workflow.json": workflow(a=job),
            "one.jobresource.json": '{"env": {"A": "1", "B": "1"}}',
            "two.jobresource.json": '{"env": {"B": "2", "C": "2"}, "arguments": {"v": "x", "f": "unknown(1)"}}',
        }
    )
    assert (result.jobs["w/a"].env, result.problems) == ({"A": "x1", "B": "1", "C": "2"}, [])


@pytest.mark.parametrize("text", ["plain", "two words", "/srv/in", "1.2.3", "it's $5", "me@example.org"])
def test_an_unquoted_value_is_text(text):
    assert live({"w.workflow.json": workflow(a=shell(executable={"env": {"A": text}}))}).jobs["w/a"].env == {"A": text}


@pytest.mark.parametrize("text", ["toFile()", "$a +", "replaceAll(env('A'), '(?=a)', 'b')", "job.name"])
def test_a_formula_that_cannot_be_honoured_is_not_taken_for_text(text):
    assert live({"w.workflow.json": workflow(a=shell(executable={"env": {"A": text}}))}).jobs["w/a"].unsupported
