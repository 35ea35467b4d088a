import json
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from formats.support import Result, files, jil, yaml
from nightrun.checks.estate import check_estate
from nightrun.formats.jil.keywords import KEYWORDS, SUBCOMMANDS
from nightrun.model.estate import Load
from nightrun.model.job import Job
from nightrun.model.retry import Retry
from nightrun.model.times.schedule import Schedule

NOW = datetime(2027, 3, 1, tzinfo=UTC)

values = st.text(max_size=8) | st.sampled_from(
    [
        *("a", "b", "box", "1", "0", "-1", "9" * 30, "", "all", '"01:00"', "s(a)", "s(a^X) | f(b) & n(c)", "A=1"),
        *('"', "'", "`", "\\", "/*", "*/", "#", "<auto_blobt>", "1e999", "0 1 * * *", "*/0 * * * *", "²", "UTC+99"),
    ]
)
jil_keys = st.sampled_from(sorted(KEYWORDS - SUBCOMMANDS))
pairs = st.builds("{}: {}{}".format, jil_keys, values, st.sampled_from(["\n", " ", "  "]))
heads = st.builds("{}: {}\n".format, st.sampled_from(sorted(SUBCOMMANDS)), st.sampled_from("ab") | values)
yaml_keys = st.sampled_from([*Job.model_fields, *Retry.model_fields, *Schedule.model_fields, "<<"])
trees = st.recursive(
    values | st.none(), lambda inner: st.lists(inner) | st.dictionaries(yaml_keys, inner), max_leaves=4
)
yaml_jobs = st.dictionaries(yaml_keys, trees, max_size=3)
yaml_marks = st.sampled_from(
    ["jobs:", "\n", "  ", "a: ", "- ", "&x ", "*x", "<<: ", "{", "}", "[", "]", "? ", "!", "%"]
)


def assert_sound(result: Result) -> None:
    check_estate(result.load.definitions, result.load.origins, whole=True, now=NOW)
    assert all(str(problem).isprintable() for problem in result.problems)
    if not result.errors:
        sent = Load.model_validate_json(result.load.model_dump_json())
        assert sent.definitions.jobs == result.jobs


@settings(max_examples=500)
@given(st.lists(pairs | heads, max_size=6))
def test_any_jil_gives_problems_or_a_load_that_can_be_sent(parts):
    assert_sound(jil("insert_job: a  command: true\n" + "".join(parts)))


@settings(max_examples=300)
@given(yaml_jobs, yaml_jobs)
def test_any_yaml_tree_gives_problems_or_a_load_that_can_be_sent(job, defaults):
    assert_sound(yaml(json.dumps({"defaults": defaults, "jobs": {"a": {"command": "x", **job}}})))


@settings(max_examples=300)
@given(st.lists(yaml_marks | values))
def test_no_yaml_text_raises(parts):
    assert_sound(yaml("".join(parts)))


@given(st.binary() | st.text(), st.sampled_from(["a.jil", "a.yaml", "a"]))
def test_no_bytes_raise(content, name):
    assert_sound(files({name: content}))
