"""The dialog of an action, in a real browser."""

from playwright.sync_api import expect

from live.waiting import until

CHAIN = """
jobs: {'@slow': {command: '@GATE'}, '@broken': {command: exit 1}}
chains: {'@flow': {steps: {one: {job: '@slow', next: two}, two: {job: '@broken'}}}}
"""


def test_a_preview_is_renewed_and_a_stale_one_is_refused_by_the_service(nightrun, jobs, console):
    jobs.apply("""
        jobs:
          '@a': {command: exit 0}
          '@b': {command: exit 0}
          '@after': {command: '@MARK', condition: s(@a) & s(@b)}
    """)
    page = console.open(f"job?name={jobs.a}")
    dialog = page.get_by_role("dialog")
    console.press("Set status")
    expect(dialog).to_contain_text("Nothing would start")

    def overtake(route):
        nightrun.do("set-status", jobs.b, status="SUCCESS")
        route.continue_()

    page.route(lambda url: "/commands" in url, overtake, times=1)
    console.press("Confirm")
    expect(dialog.get_by_role("alert")).to_contain_text(f"Now: it starts {jobs.after}")
    expect(page.locator('[data-effect="starts"]')).to_have_text(jobs.after)
    assert nightrun.status(jobs.a) == "INACTIVE"

    nightrun.do("hold", jobs.after)
    expect(dialog).to_contain_text("This preview has changed")
    expect(dialog).to_contain_text("Nothing would start")
    console.confirm()
    expect(page.get_by_role("button", name="Set status")).to_be_focused()


def test_after_a_lost_answer_only_the_same_command_can_be_sent(nightrun, jobs, console):
    jobs.define(once="exit 0")
    page = console.open(f"job?name={jobs.once}")

    def lose(route):
        route.fetch()
        route.abort()

    page.route(lambda url: "/commands" in url, lose, times=1)
    console.press("Start")
    console.press("Confirm")
    expect(page.get_by_role("dialog")).to_contain_text("It may have acted")
    expect(page.get_by_label("Comment")).to_be_disabled()
    expect(page.get_by_label("Priority")).to_be_disabled()
    nightrun.wait(jobs.once, "SUCCESS")
    console.confirm()
    assert len(nightrun.get("audit", job=jobs.once, limit=10)) == 2, "its definition, and one start"
    console.faults[:] = [fault for fault in console.faults if "Failed to load" not in fault]


def test_a_job_between_tries_is_killed_and_a_dialog_does_not_outlive_back(nightrun, jobs, console):
    jobs.apply("jobs: {'@flaky': {command: exit 1, retry: {tries: 3, delay: 1h}}}")
    nightrun.do("start", jobs.flaky)
    page = console.open(f"job?name={jobs.flaky}")
    expect(page.locator("#status")).to_contain_text("RESTART")
    expect(page.locator("main .buttons button")).to_have_text(["Kill"])
    console.press("Kill")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    console.press("Kill")
    console.confirm()
    nightrun.wait(jobs.flaky, "TERMINATED")
    assert page.evaluate("document.activeElement.closest('main') !== null")


def test_a_start_is_booked_in_the_reader_s_zone(nightrun, jobs, console):
    jobs.define(later="exit 0")
    console.page.evaluate("localStorage.setItem('zone', 'Asia/Tokyo')")
    page = console.open(f"job?name={jobs.later}")
    page.reload()
    console.press("Start")
    page.get_by_text("Overrides for this run").click()
    page.get_by_label("Book for (Asia/Tokyo)").fill("2099-01-01 12:00")
    expect(page.get_by_role("dialog")).to_contain_text("2099-01-01 12:00:00 GMT+9")
    console.confirm()
    assert nightrun.get("job", job=jobs.later)["booked"][0]["at"] == "2099-01-01T03:00:00Z"
    nightrun.do("cancel", jobs.later)


def test_acknowledge_all_takes_only_what_was_shown(nightrun, jobs, console):
    def unacknowledged():
        return [each["job"] for each in nightrun.get("notifications", unacknowledged=True, search=jobs[""])]

    jobs.define(shown="exit 1", hidden="exit 1", shown_later="exit 1")
    nightrun.cli("each", "start", jobs.shown, jobs.hidden)
    until(lambda: len(unacknowledged()) == 2)
    console.open(f"notifications?search={jobs.shown.upper()}")
    console.press("Acknowledge all shown")
    nightrun.do("start", jobs.shown_later)
    until(lambda: len(unacknowledged()) == 3)
    console.confirm()
    assert unacknowledged() == [jobs.hidden, jobs.shown_later]


def test_an_order_is_sent_its_stops_are_undone_and_it_is_resumed_once_halted(nightrun, jobs, console):
    jobs.apply(CHAIN.replace("{job: '@broken'}", "{job: '@broken', on_error: halt}"))
    page = console.open(f"graph?chain={jobs.flow}")
    console.press("Send an order")
    page.get_by_label("Parameters").fill("REGION=apac")
    console.confirm()
    nightrun.wait(jobs.slow, "RUNNING")
    (order,) = nightrun.get("orders", pattern=jobs.flow)
    assert order["params"] == {"REGION": "apac"}
    for verb, outcome in (("suspend", "suspended"), ("cancel", "canceled")):
        nightrun.do(f"{verb}-order", chain=jobs.flow, order=order["id"])
        expect(page.locator("main")).to_contain_text(f"Will be {outcome}")
        assert f"{verb} by admin" in nightrun.cli("orders", jobs.flow)
        console.press(f"Undo {verb}")
        console.confirm()
        expect(page.locator("main")).not_to_contain_text("Will be")
    jobs.open_gate()
    nightrun.wait(jobs.broken, "FAILURE")
    console.press("Resume")
    console.confirm()
    until(lambda: len(nightrun.get("runs", pattern=jobs.broken)) == 2)
    nightrun.do("cancel-order", chain=jobs.flow, order=order["id"])


def test_several_jobs_get_one_preview_and_an_account_of_the_refused(nightrun, jobs, console):
    jobs.define(busy="@GATE", failed="exit 1", other="exit 0")
    nightrun.cli("each", "start", jobs.busy, jobs.failed)
    nightrun.wait(jobs.busy, "RUNNING")
    nightrun.wait(jobs.failed, "FAILURE")
    page = console.open(f"tonight?search={jobs['']}")
    for name in (jobs.busy, jobs.failed):
        page.get_by_label(f"Select {name}").check()
    expect(page.get_by_label("Selected jobs")).to_contain_text("2 selected of at most 100")
    console.press("Act on 2 jobs")
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").select_option("ice")
    expect(dialog).to_contain_text("ice: 1 of 2 accepted")
    console.press("Confirm")
    expect(dialog.get_by_role("alert")).to_contain_text(f"Refused for {jobs.busy}")
    console.press("Close")
    expect(page.get_by_label("Selected jobs")).to_be_hidden()
    assert [nightrun.status(jobs[name]) for name in ("busy", "failed", "other")] == ["RUNNING", "ON_ICE", "INACTIVE"]
    assert nightrun.get("audit", job=jobs.failed)[0]["fields"]["verb"] == "ice"
    (failure,) = [each for each in nightrun.get("report")["failures"] if each["job"] == jobs.failed]
    assert [action["command"] for action in failure["actions"]] == ["ice"]
    jobs.open_gate()
