import pytest

from formats.support import jil, yaml
from nightrun.model.watch import Watch


def watcher(kind, attributes):
    return jil(f"insert_job: a  job_type: {kind}\nwatch_file: /in/*.csv\n{attributes}")


@pytest.mark.parametrize(
    ("kind", "attributes", "fields"),
    [
        ("f", "", {"steady": 60, "trust_existing": True}),
        ("FW", "watch_file_min_size: 10  watch_interval: 5", {"steady": 5, "min_size": 10}),
        ("FT", "continuous: n", {"steady": 60}),
        ("FT", "watch_file_type: generate  watch_no_change: 0", {}),
        ("FT", "watch_file_type: UPDATE  watch_no_change: 2", {"until": "changed", "steady": 120}),
        ("FT", "watch_no_change: 30S  watch_file_recursive: y", {"steady": 30, "recursive": True}),
        ("FT", "watch_file_type: NOTEXIST  watch_file_owner: ftp", {"until": "gone", "wait": False, "owner": "ftp"}),
        (
            "FT",
            "watch_file_type: EXPAND  watch_file_change_type: DELTA  watch_file_change_value: 2K",
            {"until": "grown", "by": 2048, "steady": 60},
        ),
        (
            "FT",
            "watch_file_type: SHRINK  watch_file_change_type: SIZE  watch_file_change_value: 0",
            {"until": "shrunk", "max_size": 0, "steady": 60},
        ),
    ],
)
def test_jil_attributes_become_a_watch(kind, attributes, fields):
    result = watcher(kind, attributes)
    assert (result.jobs["a"].watch, result.said) == (Watch(file="/in/*.csv", **fields), "")


@pytest.mark.parametrize("attribute", ["continuous: y", "watch_file_win_user: ops"])
def test_what_cannot_be_honoured_is_named(attribute):
    [reason] = watcher("FT", attribute).jobs["a"].unsupported
    assert attribute.partition(":")[0] in reason


@pytest.mark.parametrize("attribute", ["watch_file_type: CRATE", "watch_no_change: soon", "watch_file: /in/*/x"])
def test_a_bad_value_is_an_error_on_its_line(attribute):
    assert watcher("FT", attribute).errors == [(3, "bad-value")]


def test_a_watcher_needs_a_file():
    assert jil("insert_job: a  job_type: FW").errors == [(1, "missing")]


def test_yaml_takes_a_path_or_a_table():
    jobs = yaml("jobs:\n  a: {watch: /in/x}\n  b: {watch: {file: /in/x, until: grown, steady: 5s}}").jobs
    assert (jobs["a"].watch, jobs["b"].watch) == (Watch(file="/in/x"), Watch(file="/in/x", until="grown", steady=5))


@pytest.mark.parametrize(
    ("keys", "words"), [("stedy: 5", "did you mean steady"), ("until: changed, wait: false", "does not wait")]
)
def test_yaml_faults(keys, words):
    assert words in yaml(f"jobs:\n  a: {{watch: {{file: /in/x, {keys}}}}}").said
