"""The list of jobs is written without its model, and chosen partly in SQL."""

import json
from fnmatch import fnmatchcase

from nightrun.reports.jobs import JobReport


def test_each_line_is_what_its_model_would_write(nightrun, jobs):
    jobs.define(done="exit 0", booked="exit 0", idle="exit 0")
    nightrun.do("start", jobs.done)
    nightrun.wait(jobs.done, "SUCCESS")
    nightrun.do("start", jobs.booked, at="2099-01-01T00:00:00Z")
    lines = nightrun.get("jobs", pattern=jobs.done.removesuffix("done") + "*")
    assert [(bool(line["end"]), bool(line["booked"])) for line in lines] == [(True, False), (False, True), (False,) * 2]
    for line in lines:
        written = json.loads(JobReport.model_validate(line).model_dump_json(by_alias=True))
        assert list(line.items()) == list(written.items())


def test_a_pattern_chooses_as_a_shell_would(nightrun, jobs):
    ends = ["a_b", "axb", "A_b", "a_bb", "b_b"]
    jobs.define(**dict.fromkeys(ends, "exit 0"))
    start = jobs.axb.removesuffix("axb")
    for pattern in ("a_*", "a?b", "[ab]_b", "a[!x]*", "*_b", "a%*", "a\\*", "*[", "?[_]b?"):
        found = [line["job"].removeprefix(start) for line in nightrun.get("jobs", pattern=start + pattern)]
        assert found == [end for end in ends if fnmatchcase(end, pattern)], pattern


def test_a_monitored_box_brings_its_members_and_no_other_job(nightrun, jobs):
    jobs.apply(
        "jobs: {'@box': {type: box, monitor: true}, '@in': {box: '@box', command: exit 0}, '@out': {command: exit 0}}"
    )

    def chosen(pattern, **more):
        return [line["job"] for line in nightrun.get("jobs", pattern=pattern, monitored=True, **more)]

    every = jobs.box.removesuffix("box") + "*"
    assert chosen(every) == [jobs.box]
    assert chosen(every, contents=True) == [jobs.box, jobs["in"]]
    assert chosen(jobs.out) == []
