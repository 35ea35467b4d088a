"""Questions and notices, from the command line."""

from live.waiting import until

ESTATE = """
boards: {@rates: }
jobs: {@price: {command: exit 0}}
chains:
  @value:
    steps:
      ask: {prompt: "'Price ' ++ $DESK ++ '?'"}
      nap: {sleep: 50ms}
      wait: {expect: @rates}
      price: {job: @price}
      eat: {consume: wait}
"""


def test_an_order_is_confirmed_and_gets_its_notice(nightrun, jobs):
    jobs.apply(ESTATE)
    number = nightrun.do("order", chain=jobs.value, order="o", params={"DESK": "fx"})["order"]
    assert "asks: Price fx?" in nightrun.cli("orders", jobs.value)
    [asking] = [row for row in nightrun.get("report", actions=True)["orders"] if row["chain"] == jobs.value]
    assert (asking["message"], asking["actions"][0]) == ("asks: Price fx?", "confirm-order")
    until(lambda: nightrun.get("notifications", selector=f"chain = '{jobs.value}' AND reason = 'prompt'"))
    nightrun.cli("confirm-order", jobs.value, "o")
    [awaited] = until(lambda: nightrun.get("notices", board=jobs.rates))
    assert (awaited["posted_at"], awaited["waiting"]) == (None, 1)
    nightrun.do("post-notice", board=jobs.rates, notice="other")
    assert "1 order waited" in nightrun.cli("post-notice", jobs.rates, awaited["notice"])
    until(lambda: nightrun.get(f"orders/{number}")["status"] == "SUCCESS")
    listed = nightrun.cli("notices", jobs.rates)
    assert "other" in listed and len(listed.splitlines()) == 2
    nightrun.do("delete-notice", board=jobs.rates, notice="other")
    assert nightrun.get("notices", board=jobs.rates) == []
