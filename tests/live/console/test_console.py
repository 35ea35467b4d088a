"""The console, in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from live.browser import Console
from live.waiting import until

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
BOX = """
jobs:
  '@box': {type: box}
  '@first': {box: '@box', command: '@MARK'}
  '@second': {box: '@box', command: '@MARK', condition: 's(@first) & v(@GO) = "yes"'}
  '@third': {box: '@box', command: '@GATE', condition: s(@second)}
"""


@pytest.fixture
def open_box(nightrun, jobs):
    jobs.apply(BOX)
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.first, "SUCCESS")
    yield
    nightrun.http.post("commands", json={"command": "kill", "job": jobs.box})


def test_a_missed_deadline_is_late_until_the_job_has_a_result(nightrun, jobs):
    jobs.apply("jobs: {'@due': {command: exit 0, schedule: {times: [{every: 2s}]}, warn: {must_start: 1s}}}")
    nightrun.do("hold", jobs.due)
    assert "has not started" in until(lambda: nightrun.get("job", job=jobs.due)["late"])
    jobs.define(due="exit 0")
    nightrun.do("force-start", jobs.due)
    until(lambda: nightrun.get("job", job=jobs.due)["group"] == "other")


def test_the_preview_of_an_ice_names_what_then_starts_and_the_graph_follows(nightrun, jobs, console, open_box):
    graph = console.page.context.new_page()
    graph.goto(f"{console.url}/console/#/graph?job={jobs.box}")
    expect(graph.locator(f'[data-job="{jobs.third}"][data-status="ACTIVATED"]')).to_be_visible()

    page = console.open(f"job?name={jobs.second}")
    console.press("Ice")
    expect(page.locator('[data-effect="starts"]')).to_have_text(jobs.third)
    assert nightrun.status(jobs.third) == "ACTIVATED"
    page.get_by_label("Comment").fill("not needed tonight")
    console.confirm()

    expect(page.locator("#status")).to_contain_text("ON_ICE")
    expect(page.locator("main")).to_contain_text("not needed tonight")
    expect(graph.locator(f'[data-job="{jobs.third}"][data-status="RUNNING"]')).to_be_visible()


def test_a_job_s_buttons_are_the_actions_that_the_gateway_allows(nightrun, jobs, console):
    jobs.define(plain="exit 0")
    page = console.open(f"job?name={jobs.plain}")
    buttons = page.locator("main .buttons button")
    expect(buttons).to_have_text(["Start", "Force start", "Hold", "Ice", "Noexec", "Set status"])

    console.press("Set status")
    expect(page.get_by_label("New status").locator("option")).to_have_text(
        ["SUCCESS", "FAILURE", "TERMINATED", "INACTIVE"]
    )
    console.confirm()
    nightrun.wait(jobs.plain, "SUCCESS")

    nightrun.do("hold", jobs.plain)
    expect(buttons.filter(has_text="Off hold")).to_be_visible()
    expect(page.get_by_role("button", name="Start", exact=True)).to_have_count(0)
    expect(buttons).to_have_count(len(nightrun.get("job", job=jobs.plain)["actions"]))


def test_why_offers_the_cure_of_a_root_cause(nightrun, jobs, console, open_box):
    page = console.open(f"job?name={jobs.third}")
    page.locator(".root-cause").get_by_role("button", name=f"set {jobs.GO}=yes").click()
    expect(page.locator('[data-effect="starts"]')).to_have_text(jobs.second)
    console.confirm()
    expect(page.locator("#status")).to_contain_text("RUNNING")


def test_a_start_is_previewed_again_with_its_overrides(nightrun, jobs, console):
    jobs.define(greet="echo hello $WHO")
    page = console.open(f"job?name={jobs.greet}")
    console.press("Start")
    page.get_by_text("Overrides for this run").click()
    page.get_by_label("Parent job").fill(jobs.nobody)
    expect(page.get_by_role("dialog")).to_contain_text("would be refused")
    expect(page.get_by_role("button", name="Confirm")).to_be_disabled()
    page.get_by_label("Parent job").clear()
    page.get_by_label("Parameters").fill("WHO=a=b c")
    console.confirm()
    expect(page.get_by_label("Output")).to_have_text("hello a=b c")


def test_a_log_is_followed_from_its_tail_and_markup_stays_text(nightrun, jobs, console):
    command = f'seq 200000; echo "{MARKUP}"; echo grumble >&2; @GATE; echo finished'
    jobs.apply(f"jobs: {{'@talk': {{description: '{MARKUP}', command: '{command}'}}}}")
    nightrun.do("start", jobs.talk)
    page = console.open(f"job?name={jobs.talk}")
    log = page.get_by_label("Output")
    expect(log).to_contain_text(MARKUP)
    expect(page.locator(".description").first).to_have_text(MARKUP)
    expect(page.locator("main img, .log b, .description b")).to_have_count(0)
    jobs.open_gate()
    expect(log).to_contain_text("finished")
    assert len(log.text_content()) < 300_000
    page.get_by_label("Stream").select_option("stderr")
    expect(log).to_have_text("grumble")


def test_a_late_job_comes_after_the_failed_and_its_warning_is_acknowledged(nightrun, jobs, console):
    jobs.apply(
        "jobs: {'@idle': {command: exit 0}, '@slow': {command: '@GATE', warn: {longer_than: 1}},"
        " '@broken': {command: exit 1}}"
    )
    page = console.open("tonight")
    page.get_by_label("Search jobs").wait_for()
    page.keyboard.press("/")
    page.keyboard.type(jobs[""])
    nightrun.do("start", jobs.slow)
    nightrun.do("start", jobs.broken)
    expect(page.locator(".jobs .group")).to_have_text(["Failed", "Late", "Done or idle"])
    expect(page.locator(".jobs a")).to_have_text([jobs.broken, jobs.slow, jobs.idle])
    expect(page.get_by_label("Search jobs")).to_be_focused()
    assert page.url.endswith(f"search={jobs['']}")

    row = console.open("notifications").get_by_role("row").filter(has_text=jobs.slow)
    row.get_by_role("button", name="Acknowledge").click()
    console.confirm()
    assert [each["acknowledged"] for each in nightrun.get("notifications", selector=f"job = '{jobs.slow}'")]

    jobs.open_gate()
    until(lambda: nightrun.get("tonight", search=jobs.all)["counts"]["late"] == 0)
    second = nightrun.get("tonight", search=jobs.all, limit=1, offset=1)
    assert [each["job"] for each in second["jobs"]] == [jobs.idle]


def test_a_page_on_another_port_cannot_act_for_the_user(nightrun, jobs, console):
    jobs.define(target="exit 0")
    (jobs.folder / "index.html").write_text("<p>Another site</p>")
    send = """async ([url, body]) => {
        const plain = { method: "POST", credentials: "include", body: JSON.stringify(body) };
        await fetch(url, { ...plain, mode: "no-cors" }).catch(() => {});
        await fetch(url, { ...plain, headers: { "Nightrun-Console": "1" } }).catch(() => {});
    }"""
    asked = [f"{console.url}/api/v1/commands", {"command": "hold", "job": jobs.target}]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=jobs.folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        other = console.page.context.new_page()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        other.evaluate(send, asked)
        site.shutdown()
    assert nightrun.status(jobs.target) == "INACTIVE"


def test_every_page_opens_without_a_fault_and_a_viewer_has_no_actions(nightrun, jobs, browser, open_box):
    jobs.apply("jobs: {'@yearly': {command: exit 0, schedule: {cron: '0 0 1 1 *'}}}", "more.yaml")
    viewer = Console(browser, nightrun, "viewer")
    places = ["timeline", "capacity", "notifications", "report", "audit", f"graph?job={jobs.box}", "tonight"]
    places += ["grid", f"grid?box={jobs.box}", "globals", "calendars"]
    for place in [*places, "deadlines", *(f"job?name={jobs[name]}" for name in ("box", "first", "yearly"))]:
        page = viewer.open(place)
        expect(page.locator("main .card").first).to_be_visible()
        expect(page.get_by_text("Loading…")).to_have_count(0)
        expect(page.locator("main .notice.tone-bad, button[data-key^='{']")).to_have_count(0)
    expect(page.locator(".revision")).to_have_count(1)
    page.context.close()
    assert viewer.faults == []


def test_the_shell_tells_of_a_pause_a_silent_gateway_and_an_ended_session(nightrun, console):
    page = console.page
    nightrun.do("pause", comment="disk swap")
    try:
        expect(page.locator("#paused")).to_contain_text("disk swap")
        console.press("Resume")
        console.confirm()
        expect(page.locator("#paused")).to_be_empty()
    finally:
        nightrun.http.post("commands", json={"command": "resume"})

    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_empty()

    console.press("Sign out")
    expect(page.locator("#trouble")).to_contain_text("session has ended")
    page.close()
    console.faults[:] = [fault for fault in console.faults if "Failed to load" not in fault]
