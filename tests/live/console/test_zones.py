"""Every time on a page is in the zone that the reader chose."""

from playwright.sync_api import expect

REZONE = """async (message) => {
  const { chooseZone, learnZone, rezoned } = await import("./lib/zone.js");
  learnZone({ name: "Europe/Dublin", offsets: { GMT: 0, IST: 3600 } });
  chooseZone("UTC");
  return rezoned(message);
}"""


def test_the_zone_is_named_chosen_and_remembered_and_messages_follow_it(nightrun, jobs, console):
    jobs.define(later="exit 0")
    nightrun.do("start", jobs.later, at="2099-03-04 22:00")
    page = console.open(f"job?name={jobs.later}")
    expect(page.locator("#zone option:checked")).to_have_text("UTC")
    expect(page.locator("#zone")).to_have_value("installation")
    expect(page.locator("main")).to_contain_text("2099-03-04 22:00:00 UTC")

    page.get_by_label("Times in").select_option("Asia/Tokyo")
    page.reload()
    expect(page.locator("main")).to_contain_text("2099-03-05 07:00:00 GMT+9")
    expect(page.locator("main time[datetime^='2099']").first).to_contain_text("07:00:00")
    expect(page.locator("main")).not_to_contain_text("22:00:00")
    nightrun.do("cancel", jobs.later)


def test_an_abbreviation_means_what_it_does_in_the_installation_s_zone(console):
    said = console.page.evaluate(
        REZONE, "from 2030-10-27 01:30:00 IST to 2030-10-27 01:30:00 GMT, 2030-01-01 00:00:00 XYZ"
    )
    assert said == "from 2030-10-27 00:30:00 UTC to 2030-10-27 01:30:00 UTC, 2030-01-01 00:00:00 XYZ"
