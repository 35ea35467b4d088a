"""Its name keeps it out of the default suite, for which it is too slow."""

import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from keycloak.server import free_port, keycloak
from live.browser import chromium
from live.installation import Installation
from live.waiting import PATIENCE, until

SECRET, PASSWORD = secrets.token_hex(), secrets.token_hex()
ESTATE = """
teams:
  pay: {jobs: ["PAY_*"], agents: [localhost]}
  hr: {jobs: ["HR_*"], agents: [localhost]}
jobs:
  PAY_night: {type: box}
  PAY_load: {box: PAY_night, command: "true"}
  HR_night: {type: box}
  HR_load: {box: HR_night, command: "true"}
"""
MORE_PEOPLE = 'kcadm.sh create users -r staff -s username=bob -s enabled=true -s email=bob@example.org -s firstName=B \
-s lastName=B -s "credentials=[{\\"type\\": \\"password\\", \\"value\\": \\"$PASSWORD\\"}]"'
NEW_KEY = """kcadm.sh create components -r staff -s name=newer -s providerId=rsa-generated \
-s providerType=org.keycloak.keys.KeyProvider -s 'config.priority=["200"]'"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with keycloak(tmp_path_factory.mktemp("keycloak")) as started:
        yield started


@pytest.fixture(scope="module")
def nightrun(server, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("sign-on"), free_port()
    installation = Installation(folder / "home")
    (folder / "estate.yaml").write_text(ESTATE)
    try:
        installation.variables = {"NIGHTRUN_OIDC_CLIENT_SECRET": SECRET}
        groups = ("--oidc-group", "pay-ops=operator:pay", "--oidc-group", "auditors=viewer")
        installation.up("--port", str(port), "--oidc-issuer", f"{server.url}/realms/staff", *groups)
        installation.cli("apply", folder / "estate.yaml")
        for box in ("PAY_night", "HR_night"):
            installation.do("force-start", box)
            installation.wait(box, "SUCCESS")
        server.wait()
        server.follow_the_guide(
            NIGHTRUN=installation.connection["url"], NIGHTRUN_OIDC_CLIENT_SECRET=SECRET, PASSWORD=PASSWORD
        )
        yield installation
    finally:
        installation.cli("down")


@pytest.fixture
def page():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        yield page


def sign_in(page, link, name="ann"):
    page.goto(link)
    page.get_by_role("button", name="Use single sign-on").click()
    page.locator("#username").fill(name)
    page.locator("#password").fill(PASSWORD)
    page.locator("#kc-login").click()


def test_a_person_reruns_their_own_box_and_is_refused_another_teams(nightrun, page):
    url = nightrun.connection["url"]
    sign_in(page, f"{url}/console/#/job?name=PAY_load")
    expect(page.locator("#account")).to_contain_text("user:ann")
    expect(page.get_by_role("heading", level=1)).to_contain_text("PAY_load")
    page.get_by_role("button", name="Rerun from here").click()
    page.get_by_role("button", name="Confirm", exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    until(lambda: len(nightrun.get("runs", pattern="PAY_load")) == 2)

    # The console offers no button for it, so this sends what the button would.
    ask = 'async (command) => (await import("./lib/api.js")).post("commands", command)'
    assert page.evaluate(ask, {"command": "rerun", "job": "HR_night", "from": "HR_load"})["code"] == "forbidden"
    trail = [(each["command"], each["job"], each["accepted"]) for each in nightrun.json("audit", "--actor", "user:ann")]
    assert trail == [("sign-in", None, True), ("rerun", "PAY_night", True), ("rerun", "HR_night", False)]


def test_a_person_in_no_group_is_refused(nightrun, server, page):
    server.run(MORE_PEOPLE, PASSWORD=PASSWORD)
    sign_in(page, nightrun.connection["url"], "bob")
    expect(page.get_by_role("alert")).to_contain_text("You are user:bob, in no group that has a role")


def test_a_terminal_logs_in_after_a_new_key_and_stays_in_over_a_restart(nightrun, server, page):
    server.run(NEW_KEY)
    login = nightrun.begin("login")
    try:
        sign_in(page, [login.stdout.readline() for _ in range(2)][1].decode())
        page.get_by_role("button", name="Approve").click()
        assert b"You are user:ann" in login.communicate(timeout=PATIENCE)[0]
    finally:
        login.kill()
    nightrun.cli("down")
    nightrun.variables = {}
    nightrun.up()
    assert nightrun.json("whoami")["teams"] == {"pay": "operator"}
    assert "HR_load" in nightrun.cli("hold", "HR_load", status=1)
    sendevent = [Path(sys.executable).with_name("sendevent"), "-E", "JOB_ON_HOLD", "-J", "PAY_load"]
    subprocess.run(sendevent, env={"NIGHTRUN_HOME": str(nightrun.home.path)}, check=True)
    assert nightrun.get("audit", job="PAY_load")[0]["actor"] == "user:ann"
    nightrun.cli("logout")
    assert nightrun.json("whoami")["name"] == "admin"
    assert [each["level"] for each in nightrun.get("sign-on")] == ["ok"]


def test_the_admins_token_works_when_keycloak_has_stopped(nightrun, server, page):
    server.stop()
    page.goto(nightrun.connection["url"])
    page.get_by_role("button", name="Use single sign-on").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_label("Token").fill(nightrun.connection["token"])
    page.get_by_role("button", name="Sign in", exact=True).click()
    expect(page.locator("#account")).to_contain_text("admin")
    nightrun.cli("rerun", "HR_night", "--from", "HR_load")
    doctor = nightrun.begin("doctor").communicate()[0].decode()
    assert "fault    sign-on" in doctor
    logs = "".join(path.read_text() for path in nightrun.home.logs.iterdir())
    assert SECRET not in doctor + logs + nightrun.cli("export") + nightrun.cli("audit", "--csv")
