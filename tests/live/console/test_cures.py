"""A stopped order and a colleague's global, in a real browser."""

from playwright.sync_api import expect


def test_a_stopped_order_shows_tonight_and_its_step_is_cured_by_resuming_it(nightrun, jobs, console):
    jobs.apply("""
        jobs: {'@pay': {command: exit 1}}
        chains: {'@flow': {steps: {one: {job: '@pay', on_error: suspend}}}}
    """)
    nightrun.do("order", chain=jobs.flow, order="o")
    page = console.open(f"job?name={jobs.pay}")
    expect(page.locator(".root-cause").get_by_role("button")).to_have_text(f"resume-order {jobs.flow} o")
    console.press("Force start")
    expect(page.get_by_role("dialog")).to_contain_text(f"outside order o of chain {jobs.flow}")
    page = console.open("tonight")
    expect(page.get_by_role("link", name="See the orders")).to_be_visible()
    nightrun.do("cancel-order", chain=jobs.flow, order="o")


def test_the_preview_of_a_global_shows_both_values_and_follows_a_colleague(nightrun, jobs, console):
    nightrun.do("set", name=jobs.RATE, value="old")
    page = console.open(f"globals?name={jobs.RATE}")
    console.press("Unset")
    expect(page.locator('[data-effect="was"]')).to_contain_text("old, set by")
    expect(page.locator('[data-effect="becomes"]')).to_contain_text("removed")
    nightrun.do("set", name=jobs.RATE, value="theirs")
    expect(page.locator('[data-effect="was"]')).to_contain_text("theirs")
    expect(page.get_by_role("dialog")).to_contain_text("This preview has changed")
