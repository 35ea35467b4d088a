"""Signing in leads to the link that was opened."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def visit(browser, nightrun, jobs):
    jobs.define(wanted="exit 0")
    with browser.new_context() as context:
        yield context.new_page(), f"{nightrun.connection['url']}/console/#/job?name={jobs.wanted}"


def paste(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_after_a_wrong_token_and_after_the_session_has_ended(nightrun, jobs, visit):
    (page, link), token = visit, nightrun.token("viewer")
    page.goto(link)
    paste(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    paste(page, token)
    expect(page.locator("h1")).to_have_text(jobs.wanted)

    page.context.clear_cookies()
    page.get_by_role("link", name="Sign in").click()
    paste(page, token)
    expect(page.locator("h1")).to_have_text(jobs.wanted)
    assert page.url == link


def test_with_a_sign_in_link_in_another_tab_and_from_another_site(nightrun, jobs, visit):
    page, link = visit
    page.goto(link)
    other = page.context.new_page()
    other.goto(nightrun.sign_in_link("viewer"))
    for tab in (other, page):
        expect(tab.locator("h1")).to_have_text(jobs.wanted)

    page.goto(f"data:text/html,<a href='{link.replace('#', '%23')}'>alert</a>")
    page.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text(jobs.wanted)


def test_but_never_out_of_the_console(nightrun, visit):
    page, url = visit[0], nightrun.connection["url"]
    page.goto(f"{url}/signin?next=/api/v1/health#//../api/v1/health")
    paste(page, nightrun.token("viewer"))
    expect(page.locator("h1")).to_have_text("Tonight")
    assert page.url.startswith(f"{url}/console/#")
