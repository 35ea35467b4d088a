"""The console as a team's operator sees it."""

from playwright.sync_api import expect

from live.browser import Console
from live.two_teams import two_teams


def test_a_member_sees_the_teams_jobs_first_and_only_the_status_of_others(browser, nightrun, tmp_path):
    with two_teams(nightrun, tmp_path) as teams:
        pay, hr = teams.pay, teams.hr
        console = Console(browser, nightrun, "operator", nightrun.token("operator", teams=(pay.name,)))
        page = console.page

        def button(name):
            return page.get_by_role("button", name=name, exact=True)

        expect(page.locator("#account")).to_contain_text(f"operator in {pay.name}")
        expect(button("Pause")).to_have_count(0)
        console.open(f"tonight?search={teams.jobs['']}*fails")
        expect(page.locator("table.jobs tr[data-key]")).to_have_count(1)
        page.get_by_label("Other teams' jobs too").check()
        expect(page.locator("table.jobs tr[data-key]")).to_have_count(2)
        expect(page.locator("[data-select]")).to_have_count(1)

        console.open(f"job?name={hr.fails}")
        expect(page.locator("#page")).to_contain_text(f"are not shown: job {hr.fails} belongs to team {hr.name}")
        expect(page.locator(".history")).to_contain_text("FAILURE")
        expect(page.locator(".toolbar button")).to_have_count(0)

        console.open(f"job?name={pay.fails}")
        expect(page.locator("pre.source").first).to_contain_text(pay.mark)
        console.press("Hold")
        console.confirm()
        expect(button("Off hold")).to_be_visible()
        page.context.close()
        assert console.faults == []
