"""What a replay makes of histories that are thin, or that differ from the definitions."""

import hashlib
import json

import pytest
from click.testing import CliRunner

from nightrun_cli.autosys.job_report import Event
from nightrun_cli.main import nightrun
from rules.replay.support import autorep, replayed, yaml_of
from rules.support import daily

HALF_PAST = "schedule: {cron: '30 * * * *'}"
HEADING = "\nJob Name  Last Start  Last End  ST/Ex Run/Ntry Pri/Xit\n"


def csv(*runs, day="2028-05-08"):
    """Each run is "JOB START END [STATUS [EXIT]]"."""
    rows = ([*run.split(), "SU", ""] if len(run.split()) == 3 else [*run.split(), ""] for run in runs)
    text = "".join(f"{job},{day} {start},{day} {end},{status},{code}\n" for job, start, end, status, code, *_ in rows)
    return "job,start,end,status,exit_code\n" + text


def summary(*rows, day="05/08/2028"):
    """Each row is "JOB START END STATUS", with `-` for no time."""
    text = HEADING
    for job, *times, status in map(str.split, rows):
        text += f"{job}  {'  '.join('-----' if each == '-' else f'{day} {each}' for each in times)}  {status} 1/1\n"
    return text


def found(report):
    def clock(moment):
        return moment and f"{moment:%H:%M}"

    return [(each.job, each.kind, clock(each.theirs), clock(each.ours)) for each in report.differences]


def unsure(report):
    return {each.job: each.why for each in report.cannot_tell}


CHAIN = yaml_of({"a": daily("02:00"), "b": "condition: s(a)", "c": "condition: s(b)"})


def test_the_other_schedulers_delays_do_not_add_up(tmp_path):
    report = replayed(tmp_path, CHAIN, csv("a 02:00:50 02:10", "b 02:10:50 02:20", "c 02:20:50 02:30"))
    assert (report.compared, report.same, report.cannot_tell) == (3, 3, [])


def test_a_start_that_was_put_off_is_one_line(tmp_path):
    report = replayed(tmp_path, CHAIN, csv("a 02:00 02:10", "b 03:00 03:10", "c 03:10 03:20"))
    assert found(report) == [("b", "early", "03:00", "02:10")]
    assert "its condition s(a) holds" in report.differences[0].why
    assert report.differences[0].source.endswith("history0.txt:3")


def test_the_first_start_is_judged_too(tmp_path):
    for start, kind in (("02:30", "early"), ("01:00", "late")):
        report = replayed(tmp_path, CHAIN, csv(f"a {start} {start}", f"b {start} {start}", f"c {start} {start}"))
        assert found(report) == [("a", kind, start, "02:00")]


def test_an_extra_start_releases_nothing(tmp_path):
    assert found(replayed(tmp_path, CHAIN, csv("a 02:00 02:10"))) == [("b", "extra", None, "02:10")]


def test_a_start_that_we_lack_releases_its_dependants(tmp_path):
    report = replayed(tmp_path, CHAIN, csv("a 02:00 02:10 FA", "b 02:30 02:40", "c 02:40 02:50"))
    assert found(report) == [("b", "missing", "02:30", None)]
    assert report.differences[0].why == "b needs s(a), but a is FAILURE"


def test_a_history_without_boxes_has_them_started_by_the_rules(tmp_path):
    jobs = yaml_of({"eod": f"type: box, {daily('02:00')}", "a": "box: eod", "b": "box: eod, condition: s(a)"})
    files = csv("a 02:00 02:10"), csv("a 02:00 02:10", "b 02:10 02:20", day="2028-05-09")
    report = replayed(tmp_path, jobs, *files)
    assert (found(report), report.same) == ([("b", "extra", None, "02:10")], 3)


def test_retries_follow_the_history(tmp_path):
    jobs = yaml_of({"a": f"{daily('02:00')}, retry: {{tries: 2, delay: 1m}}", "b": "condition: f(a)"})
    assert replayed(tmp_path, jobs, csv("a 02:00 02:10 FA", "a 02:11 02:20 FA", "b 02:20 02:21")).same == 3
    assert found(replayed(tmp_path, jobs, csv("a 02:00 02:10 FA", "b 02:10 02:21"))) == [("a", "extra", None, "02:11")]
    (difference,) = replayed(tmp_path, jobs, csv("a 02:00 02:10 FA", "b 02:10 02:11", "a 02:11 02:20")).differences
    assert "known difference: a job's dependants see a failure only after the last try" in difference.why


def test_the_retry_of_a_box_is_a_start(tmp_path):
    jobs = {"eod": f"type: box, {daily('02:00')}, retry: {{tries: 2, delay: 5m}}", "a": "box: eod"}
    runs = csv("eod 02:00 02:10 FA", "a 02:00 02:10 FA", "eod 02:12 02:20", "a 02:12 02:20")
    report = replayed(tmp_path, yaml_of(jobs), runs)
    assert (found(report), report.same) == ([("eod", "late", "02:12", "02:15")], 3)


def test_a_wait_for_capacity_ends_when_the_history_says(tmp_path):
    keys = f"{daily('02:00')}, resources: {{disk: 1}}"
    jobs = yaml_of({"a": keys, "b": keys, "c": "condition: s(b)"}, "resources: {disk: {amount: 1}}\n")
    report = replayed(tmp_path, jobs, csv("a 02:00 02:30", "b 02:00 02:10", "c 02:10 02:20"))
    assert found(report) == [("b", "late", "02:00", "02:30")]
    assert "disk" in report.differences[0].why


def test_a_lower_priority_that_went_first_is_a_difference(tmp_path):
    keys = f"{daily('02:00')}, resources: {{disk: 1}}"
    jobs = yaml_of({"a": f"{keys}, priority: 90", "b": keys}, "resources: {disk: {amount: 1}}\n")
    assert found(replayed(tmp_path, jobs, csv("b 02:00 02:30", "a 02:30 02:40"))) == [("a", "early", "02:30", "02:00")]


def test_operators_events_are_played(batch, tmp_path):
    jobs = yaml_of({"a": daily("02:00"), "b": "condition: s(a)", "c": "condition: s(b)", "d": ""})
    batch.define(jobs)
    batch.behave("a", "1m 1")
    events = []
    for when, line, name in (("03:00", "ice b", "[JOB_ON_ICE]"), ("04:00", "force-start d", "[FORCE_STARTJOB]")):
        batch.at(when, line)
        events.append((line.split()[1], Event(name, batch.world.now.isoformat())))
    batch.at("05:00")
    report = replayed(tmp_path, jobs, autorep(batch.world, detail=True, events=events))
    assert (report.compared, report.same, report.cannot_tell) == (3, 3, [])
    report = replayed(tmp_path, jobs, autorep(batch.world))
    assert found(report) == [("d", "missing", "04:00", None)]
    assert "when b was put on ice" in unsure(report)["c"]


def test_what_the_history_does_not_show_is_no_difference(tmp_path):
    needs = {"weekly": "s(old,72.00)", "flagged": "v(GO) = yes", "abroad": "s(feed^PRD)"}
    jobs = {name: f"{daily('02:00')}, condition: '{text}'" for name, text in needs.items()}
    report = replayed(tmp_path, yaml_of(jobs | {"old": ""}), csv(*(f"{name} 02:00 02:10" for name in [*needs, "new"])))
    assert (report.compared, report.undecided) == (0, 4)
    assert "begins too late to show the last run of old" in unsure(report)["weekly"]
    assert "the value of GO" in unsure(report)["flagged"]
    assert unsure(report)["new"] == "new has no definition here"


def test_a_look_back_within_the_history_and_a_known_global_are_judged(tmp_path):
    needs = {"b": "s(old,01.00)", "c": "v(GO) = yes"}
    jobs = {name: f"{daily('05:00')}, condition: '{text}'" for name, text in needs.items()}
    runs = csv("a 02:00 02:10", "b 05:00 05:10", "c 05:00 05:10")
    values = "Global Name  Value  Last Changed\nGO  no  05/01/2028 10:00:00\n"
    report = replayed(tmp_path, yaml_of(jobs | {"a": daily("02:00"), "old": ""}), runs, values)
    assert found(report) == [("b", "missing", "05:00", None), ("c", "missing", "05:00", None)]


def test_a_summary_hides_the_earlier_runs_of_a_job(tmp_path):
    jobs = yaml_of({"a": daily("02:00"), "poll": HALF_PAST, "load": "condition: s(poll)"})
    report = replayed(tmp_path, jobs, summary("a 02:00 02:10 SU", "poll 05:30 05:31 SU", "load 05:31 05:32 SU"))
    assert (report.same, found(report), report.undecided) == (3, [], 3)
    assert "only the last run of poll" in unsure(report)["poll"]


def test_a_job_that_a_nights_report_leaves_out_is_not_judged_for_that_night(tmp_path):
    jobs = yaml_of({"a": daily("02:00"), "b": daily("01:00")})
    first, second = summary("a 02:00 02:10 SU", "b 01:00 01:10 SU"), summary("a 02:00 02:10 SU", day="05/09/2028")
    report = replayed(tmp_path, jobs, second, first)
    assert (found(report), list(unsure(report))) == ([], ["b"])
    assert found(replayed(tmp_path, jobs, first, second + first.splitlines()[-1])) == [("b", "extra", None, "01:00")]


TWICE = yaml_of({"a": "schedule: {cron: '0 2,14 * * *'}", "b": daily("03:00")})


def numbered(day, a, b):
    text = summary("a 02:00 02:10 SU", "b 03:00 03:10 SU", day=day)
    return text.replace(" 1/1", f" {a:02}/1", 1).replace(" 1/1", f" {b:02}/1", 1)


@pytest.mark.parametrize(
    ("numbers", "can_tell"),
    [
        ((10, 20, 11, 21), True),
        ((10, 11, 12, 13), True),
        ((10, 11, 13, 14), False),
        ((10, 11, 2, 3), False),
        ((10, 10, 10, 10), False),
        ((10, 11, 10**30, 13), False),
    ],
)
def test_run_numbers_with_no_gap_show_that_a_start_is_extra(tmp_path, numbers, can_tell):
    report = replayed(tmp_path, TWICE, numbered("05/08/2028", *numbers[:2]), numbered("05/09/2028", *numbers[2:]))
    assert (found(report), report.undecided) == (([("a", "extra", None, "14:00")], 0) if can_tell else ([], 1))


def test_a_members_run_number_may_be_that_of_a_hidden_run_of_its_box(tmp_path):
    jobs = yaml_of({"a": "type: box, schedule: {cron: '0 2,14 * * *'}", "b": "box: a"})
    first = summary("a 02:00 02:10 SU", "b 02:00 02:10 SU")
    hidden = summary("b 14:00 14:10 SU").replace(" 1/1", " 2/1")
    last = first.replace("05/08", "05/09").replace(" 1/1", " 3/1")
    report = replayed(tmp_path, jobs, first, hidden, last)
    assert "a" in unsure(report) and not [each for each in found(report) if each[0] == "a"]


def test_a_later_report_that_still_shows_the_earlier_run_shows_that_a_start_is_extra(tmp_path):
    morning, evening = summary("a 02:00 02:10 SU"), summary("a 02:00 02:10 SU", "c 18:00 18:10 SU")
    jobs = yaml_of({"a": "schedule: {cron: '0 2,14 * * *'}", "c": daily("18:00")})
    assert found(replayed(tmp_path, jobs, morning, evening)) == [("a", "extra", None, "14:00")]


def test_strict_fails_while_a_start_cannot_be_judged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nightrun_cli.commands.cutover.replay.freeze_long_lived", lambda: None)
    (tmp_path / "jobs.yaml").write_text(TWICE)
    (tmp_path / "1.txt").write_text(numbered("05/08/2028", 10, 11))
    (tmp_path / "2.txt").write_text(numbered("05/09/2028", 13, 14))
    line = ["replay", "jobs.yaml", "--zone", "UTC", "--history", "1.txt"]
    results = [CliRunner().invoke(nightrun, line + more) for more in (["--strict"], ["2.txt"], ["2.txt", "--strict"])]
    assert [result.exit_code for result in results] == [0, 0, 1]
    assert "Cannot tell for 1 more" in results[-1].stdout


def test_a_run_of_long_ago_only_gives_the_state(tmp_path):
    jobs = yaml_of({"a": f"{daily('02:00')}, condition: s(setup)", "setup": ""})
    old = summary("setup 12:00 12:01 SU", day="01/05/2020").splitlines()[-1]
    report = replayed(tmp_path, jobs, summary("a 02:00 02:10 SU") + old)
    assert (report.same, report.start.year, list(unsure(report))) == (1, 2028, ["setup"])


def test_the_repeated_hour_is_not_judged(tmp_path):
    jobs = yaml_of({"a": HALF_PAST})
    runs = csv("a 00:30 00:31", "a 01:30 01:31", "a 01:30 01:31", "a 02:30 02:31", day="2028-11-05")
    report = replayed(tmp_path, jobs, runs, zone="America/New_York")
    assert (report.same, found(report), report.undecided) == (3, [], 1)


def test_an_unsupported_job_is_missing_and_its_dependants_are_judged(tmp_path):
    jil = (
        'insert_job: a job_type: FTP\ndate_conditions: 1 days_of_week: all start_times: "02:00"\n'
        "insert_job: b\ncommand: echo $$UNSET\ncondition: s(a)\n"
    )
    report = replayed(tmp_path, jil, csv("a 02:00 02:10", "b 02:10 02:20"))
    assert (found(report), report.same) == ([("a", "missing", "02:00", None)], 1)
    assert "known difference" in report.differences[0].why


def test_a_result_that_nightrun_would_not_give_is_listed_apart(tmp_path):
    report = replayed(tmp_path, CHAIN, csv("a 02:00 02:10 SU 4", "b 02:10 02:20", "c 02:20 02:30"))
    assert (report.same, [each.why for each in report.other_results]) == (
        3,
        ["it ended as SUCCESS, and in Nightrun as FAILURE"],
    )


def test_the_command_gives_json_a_page_and_an_exit_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nightrun_cli.commands.cutover.replay.freeze_long_lived", lambda: None)
    first, second = csv("a 02:00 02:10"), csv("b 02:15 02:20", "c 02:20 02:30", "<script>x 02:20 02:30")
    for name, text in (("jobs.yaml", CHAIN), ("1.csv", first), ("2.csv", second)):
        (tmp_path / name).write_text(text)
    line = ["replay", "jobs.yaml", "--history", "1.csv", "2.csv", "--zone", "UTC"]
    result = CliRunner().invoke(nightrun, [*line, "--json", "--html", "proof.html"])
    answer, page = json.loads(result.stdout), (tmp_path / "proof.html").read_text()
    assert (result.exit_code, answer["compared"], answer["same"]) == (1, 3, 2)
    expected = {"job": "b", "kind": "early", "theirs": "2028-05-08T02:15:00Z", "ours": "2028-05-08T02:10:00Z"}
    assert answer["differences"][0].items() > expected.items()
    assert "<script" not in page and "&lt;script&gt;x" in page
    assert all(hashlib.sha256(text.encode()).hexdigest() in page for text in (CHAIN, first, second))
    result = CliRunner().invoke(nightrun, [*line, "--tolerance", "5m"])
    assert (result.exit_code, result.stdout.splitlines()[-1][:46]) == (
        0,
        "3 starts compared: 3 the same, no difference. ",
    )
