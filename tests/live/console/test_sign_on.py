"""Through a gateway that stands by, as the session's installation has no provider."""

import csv
import socket
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect

from live.provider import CLIENT_SECRET, fake_provider
from live.waiting import PATIENCE, until
from nightrun_gateway.auth.auditor import BURST


@pytest.fixture(scope="module")
def provider():
    with fake_provider() as started:
        yield started


@pytest.fixture(scope="module")
def url(nightrun, provider):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = nightrun.home.service_environment("gateway") | {
        "NIGHTRUN_PORT": str(port),
        "NIGHTRUN_OIDC_ISSUER": provider.issuer,
        "NIGHTRUN_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        "NIGHTRUN_OIDC_GROUPS": "staff=viewer; pay=operator:sign_on_pay",
    }
    with nightrun.home.log_file("sign-on-gateway").open("ab") as log:
        gateway = nightrun.begin("serve", "gateway", stdout=log, stderr=log, **variables)
    try:
        until(lambda: nightrun.log("sign-on-gateway", event="standing_by"))
        yield f"http://127.0.0.1:{port}"
    finally:
        gateway.terminate()
        gateway.wait()
    assert CLIENT_SECRET not in nightrun.home.log_file("sign-on-gateway").read_text()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def test_a_person_signs_in_and_comes_to_the_page_that_they_asked_for(url, provider, page):
    provider.person = {"sub": "1", "preferred_username": "admin", "groups": ["staff"]}
    page.goto(f"{url}/console/#/audit?actor=user:admin&since=1h")
    page.get_by_role("button", name="Use single sign-on").click()
    expect(page.locator("#account")).to_contain_text("user:admin")
    expect(page.locator("tbody")).to_contain_text("via=provider")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    [entry] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (entry["actor"], entry["command"], entry["accepted"]) == ("user:admin", "sign-in", "true")


def test_a_terminal_logs_in_and_out(nightrun, url, provider, page, tmp_path):
    provider.person = {"sub": "2", "email": "ann@example.org", "groups": ["staff", "pay"]}
    remote = {"NIGHTRUN_URL": url, "XDG_CONFIG_HOME": str(tmp_path)}
    login = nightrun.begin("login", **remote)
    try:
        asked, link = (login.stdout.readline().decode().strip() for _ in range(2))
        page.goto(link)
        page.get_by_role("button", name="Use single sign-on").click()
        expect(page.locator(".code")).to_have_text(asked.split()[-1].rstrip(":"))
        page.get_by_role("button", name="Approve").click()
        said = login.communicate(timeout=PATIENCE)[0].decode()
    finally:
        login.kill()
    assert f"You are user:ann@example.org at {url}: viewer, operator of sign_on_pay, until" in said
    [saved] = tmp_path.glob("nightrun/logins/*")
    kept = saved.read_text()
    assert nightrun.cli("logout", **remote) == "Signed out.\n"
    assert not saved.exists()
    saved.write_text(kept)
    assert "Your login has ended" in nightrun.cli("whoami", status=1, **remote)
    assert [each["command"] for each in nightrun.get("audit", actor="user:ann@example.org")] == ["sign-out", "sign-in"]


def test_a_person_in_no_group_is_told_so_in_the_browser_and_the_terminal(nightrun, url, provider):
    provider.person = {"sub": "3", "preferred_username": "visitor", "groups": ["chess"]}
    with httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as browser:
        asked = {"Authorization": "Bearer nr_login_" + "x" * 43}
        code = browser.post("api/v1/login", headers=asked).json()["code"]
        answer = browser.get("signin/provider", params={"terminal": code})
        assert (answer.status_code, dict(browser.cookies)) == (403, {})
        assert "You are user:visitor, in no group that has a role" in answer.text
        assert "in no group" in browser.post("api/v1/login", headers=asked).json()["detail"]
    assert [each["accepted"] for each in nightrun.get("audit", actor="user:visitor")] == [False]


def test_only_the_browser_that_began_a_sign_in_can_finish_it(url, provider):
    provider.person = {"sub": "4", "groups": ["staff"]}
    with httpx.Client(base_url=url, trust_env=False) as browser:
        back = browser.get(browser.get("signin/provider").headers["Location"]).headers["Location"]
        assert "began in another browser" in httpx.get(back, trust_env=False).text
        assert "Signed in" in browser.get(back).text
        assert browser.get(back).status_code == 401


def test_a_provider_that_is_down_stops_only_sign_on(nightrun, url, provider, monkeypatch):
    with httpx.Client(base_url=url, trust_env=False, headers=nightrun.http.headers) as admin:
        assert [each["level"] for each in admin.get("api/v1/sign-on").json()] == ["ok", "warning"]
        monkeypatch.setattr(provider, "is_down", True)
        answer = admin.get("signin/provider")
        assert answer.status_code == 503 and "A token still works" in answer.text
        assert admin.get("api/v1/sign-on").json()[0]["level"] == "fault"
        assert admin.post("signin", data={"token": nightrun.connection["token"]}).is_success


def test_a_stranger_cannot_fill_the_audit_trail(nightrun, url):
    since = datetime.now(UTC).isoformat()
    with httpx.Client(base_url=url, trust_env=False) as stranger:
        for _ in range(BURST + 5):
            assert stranger.post("signin", data={"token": "nr_guess"}).status_code == 401
    entries = nightrun.get("audit", actor="(unknown)", since=since)
    assert [(each["command"], each["accepted"]) for each in entries] == [("sign-in", False)] * BURST
    assert "nr_guess" not in str(entries)
