"""A job's history, logs, revisions and runbook, in a real browser."""

import random
import re
from pathlib import Path

from playwright.sync_api import expect

from live.waiting import until


def run(nightrun, job, status):
    number = nightrun.do("force-start", job)["run"]
    assert until(lambda: nightrun.get(f"runs/{number}"), lambda seen: seen["end"])["status"] == status
    return number


def test_a_failure_opens_on_its_errors_and_a_run_without_a_process_on_nothing(nightrun, jobs, console):
    jobs.define(bad="echo disk is full >&2; exit 1")
    failed = run(nightrun, jobs.bad, "FAILURE")
    page = console.open(f"job?name={jobs.bad}")
    log = page.get_by_label("Output")
    expect(log).to_have_text("disk is full")
    page.get_by_label("Stream").select_option("stdout")
    expect(page).to_have_url(re.compile(f"run={failed}&try=1&stream=stdout$"))
    expect(page.locator(".log-state")).to_contain_text("stderr has 13 bytes")

    nightrun.do("noexec", jobs.bad)
    run(nightrun, jobs.bad, "SUCCESS")
    page.get_by_role("link", name="Show the latest").click()
    expect(page.locator("main")).to_contain_text("It started no process: bypassed")
    expect(log).to_be_hidden()
    said = nightrun.begin("logs", jobs.bad, "--stderr").communicate()
    assert f"This is run {failed}, an earlier one" in str(said)


def test_every_try_can_be_reached_and_opens_its_log(nightrun, jobs, console):
    command = "echo >> @DIR/count; echo try $(wc -l < @DIR/count) >&2; exit 1"
    jobs.apply(f"jobs: {{'@flaky': {{command: '{command}', retry: {{tries: 11, delay: 0s}}}}}}")
    first, second = (run(nightrun, jobs.flaky, "FAILURE") for _ in range(2))
    seen, cursor = [], {}
    while lines := nightrun.get("job/history", job=jobs.flaky, limit=3, **cursor)["lines"]:
        seen += [(line["run"], line["try"]) for line in lines]
        cursor = {"before": seen[-1][0], "before_try": seen[-1][1]}
    assert seen == [(number, each) for number in (second, first) for each in range(11, 0, -1)]

    page = console.open(f"job?name={jobs.flaky}")
    expect(page.get_by_label("Output")).to_have_text("try 22")
    console.press("Older")
    page.get_by_role("link", name=f"Run {first}, try 2", exact=True).click()
    expect(page.get_by_label("Output")).to_have_text("try 2")
    page.reload()
    expect(page.get_by_label("Output")).to_have_text("try 2")
    expect(page.locator("main")).to_contain_text("Not the current run")
    page.get_by_label("Business date").fill("2001-01-01")
    expect(page.locator(".history")).to_contain_text("no run for that date")
    page.get_by_label("Business date").fill(nightrun.get(f"runs/{first}")["date"])
    expect(page.locator(".history tbody tr").first).to_be_visible()


def test_a_log_has_colour_and_is_searched_and_downloaded_whole(nightrun, jobs, console):
    end = b"\x1b]0;title\x07\x1b[2K\x1b[1;31m<b>red</b>\x1b[0m 10%\r20%\r\n\x00\xff"
    written = b"a \x1b[32mNee\x1b[0mdle (1)\n" + b"hay hay hay\n" * 100_000 + end
    (jobs.folder / "out").write_bytes(written)
    jobs.define(talk="cat @DIR/out")
    run(nightrun, jobs.talk, "SUCCESS")
    page = console.open(f"job?name={jobs.talk}")
    expect(page.locator(".log .ink-red.bold")).to_have_text("<b>red</b>")
    assert page.get_by_label("Output").text_content().endswith("hay\n<b>red</b> 10%\n20%\n\ufffd")
    page.get_by_label("Search the log").fill("needle (")
    console.press("Search")
    expect(page.get_by_label("Matching lines")).to_have_text("1: a Needle (1)")
    with page.expect_download() as saved:
        console.press("Download")
    assert Path(saved.value.path()).read_bytes() == written


def test_a_log_reads_the_same_wherever_its_bytes_are_split(console):
    chance = random.Random(19)
    words = ["é", "x", "\r\n", "\r", "\x1b[31m", "\x1b[38;5;46m", "\x1b[0m", "\x1b]8;;u\x1b\\", "\x1b(B", "\x1b[?25l"]
    texts = [list("x".join(chance.choices(words, k=12)).encode()) for _ in range(50)]
    pairs = console.open("tonight").evaluate(
        """async (texts) => {
            const { terminal } = await import("./lib/terminal.js");
            const read = (parts, decode = terminal()) => parts
                .flatMap((part, place) => decode(Uint8Array.from(part), place === parts.length - 1))
                .flatMap(({ text, look }) => [...text].map((char) => char + look));
            return texts.map((bytes) => [read([bytes]), read(bytes.map((byte) => [byte]))]);
        }""",
        texts,
    )
    for whole, split in pairs:
        assert whole == split
        assert {each[0] for each in whole} <= set("éx\n")


def test_the_oldest_revision_shown_has_only_what_it_changed(jobs, console):
    for number in range(11):
        jobs.apply(f"jobs: {{'@job': {{command: exit {number}, description: same}}}}")
    page = console.open(f"job?name={jobs.job}")
    expect(page.locator(".revision .source").nth(9)).to_have_text("− command: exit 0 + command: exit 1")  # noqa: RUF001


def test_a_runbook_comes_from_the_box_and_only_web_links_are_links(jobs, console):
    jobs.apply("""
jobs:
  '@box': {type: box, runbook: 'https://wiki.example.org/eod', notes: 'See https://wiki.example.org/a_(b). <b>x</b>'}
  '@plain': {box: '@box', command: exit 1}
  '@own': {box: '@box', command: exit 1, runbook: 'javascript:alert(1)'}
""")
    page = console.open(f"job?name={jobs.plain}")
    links = page.locator(".runbook a[target]")
    expect(links).to_have_text(["https://wiki.example.org/eod", "https://wiki.example.org/a_(b)"])
    expect(page.locator(".runbook").last).to_contain_text(f"<b>x</b> (from {jobs.box})")
    console.open(f"job?name={jobs.own}")
    expect(page.locator(".runbook").first).to_have_text("javascript:alert(1)")
    expect(links).to_have_count(1)
