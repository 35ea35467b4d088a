"""An operator finds an order's question, answers it, and posts the notice that the order then waits for."""

from playwright.sync_api import expect

from live.running.test_waiting_orders import ESTATE
from live.waiting import until


def test_a_question_is_answered_and_a_notice_posted(nightrun, jobs, console):
    jobs.apply(ESTATE)
    number = nightrun.do("order", chain=jobs.value, order="o", params={"DESK": "fx"})["order"]
    page = console.open(f"capacity?search={jobs.value.removesuffix('value')}")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Confirm").click()
    expect(dialog).to_contain_text("Order o asks: Price fx?")
    dialog.get_by_role("button", name="Confirm").click()
    page.get_by_role("button", name="Post", exact=True).click()
    dialog.get_by_role("button", name="Confirm").click()
    until(lambda: nightrun.get(f"orders/{number}")["status"] == "SUCCESS")
