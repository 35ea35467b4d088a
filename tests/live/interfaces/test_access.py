import asyncio
import json
import re
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from pydantic import SecretStr

from live.waiting import PATIENCE, until
from nightrun.runtime.postgres import database
from nightrun_queries.live_snapshot import LiveSnapshot
from nightrun_queries.snapshot import read_snapshot

PULSE = "/api/v1/pulse"


@pytest.fixture
def browser(nightrun):
    with httpx.Client(base_url=nightrun.connection["url"], trust_env=False, timeout=PATIENCE) as client:

        def keep_the_key(answer):
            if key := re.search("#key=([0-9a-f]{64})", answer.headers.get("Location", "") + answer.read().decode()):
                client.console = {"Nightrun-Console": key[1]}

        client.console, client.event_hooks = {"Nightrun-Console": "none"}, {"response": [keep_the_key]}
        yield client


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def routes(nightrun):
    paths = nightrun.get("openapi.json")["paths"]
    return [(method.upper(), re.sub("{.*?}", "1", path)) for path in paths for method in paths[path]]


def test_a_stranger_gets_only_health_and_the_way_to_sign_in(nightrun, browser):
    folder = Path(str(files("nightrun_gateway") / "console"))
    static = [f"/console/{path.relative_to(folder)}" for path in folder.rglob("*")]
    others = ["/", "/console", "/console/", "/signin", "/docs", "/nothing", "/api/v1/nothing", "/api/v1/health/"]
    asked = [*routes(nightrun), *(("GET", path) for path in static + others), ("OPTIONS", PULSE), ("PUT", "/signin")]
    for method, path in asked:
        answer = browser.request(method, path, headers=browser.console | {"Origin": "http://elsewhere.invalid"})
        assert answer.status_code == (200 if path == "/api/v1/health" else 401), path
        assert re.match("default-src 'self';.*frame-ancestors 'none'", answer.headers["Content-Security-Policy"])
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Referrer-Policy"] == "no-referrer"
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert "nightrun console" in browser.get("/console/").text
    assert browser.get("/signin", params={"token": nightrun.connection["token"]}).status_code == 401


def test_a_browser_may_keep_only_the_files_of_this_build(nightrun, browser):
    admin = bearing(nightrun.connection["token"])
    index = browser.get("/console/", headers=admin)
    build = re.search(r'src="(\w+)/app.js"', index.text)[1]

    def kept(path, headers=admin):
        answer = browser.get(f"/console/{path}", headers=headers)
        return answer.status_code, "immutable" in answer.headers["Cache-Control"]

    assert kept(f"{build}/lib/dom.js") == kept(f"{build}/statuses.js") == (200, True)
    assert kept("") == kept(f"{'0' * 16}/app.js") == (200, False)
    assert kept(f"{build}/missing.js") == (404, False)
    assert kept(f"{build}/app.js", headers={}) == (401, False)


@pytest.mark.parametrize("role", ["viewer", "operator", "admin"])
def test_each_role_reaches_its_routes(nightrun, browser, role):
    browser.headers.update(bearing(nightrun.token(role)))
    past = {"until": "2000-01-01T00:00:00Z"}  # So that no forecast is worked out.
    for method, path in [*routes(nightrun), ("GET", "/console/app.js")]:
        status = browser.request(method, path, params=past).status_code
        is_closed = (method, path) in {("GET", "/api/v1/tokens"), ("POST", "/api/v1/jil")} and role != "admin"
        is_closed |= (path, role) == ("/api/v1/channels/test", "viewer")
        assert (status in (401, 403)) == is_closed, path
        assert status != 500, path
    assert browser.get("/nothing").status_code == 404
    assert browser.get("/console/%2e%2e/api.py").status_code == 404
    assert browser.put("/api/v1/new").status_code == (403 if role == "viewer" else 404)


def test_a_tokens_life_is_audited_and_its_secret_is_kept_nowhere(nightrun, jobs, browser):
    jobs.define(load="exit 0")
    token = nightrun.cli("token", "create", jobs.ann, "--role", "operator", "--comment", "nights").strip()
    assert jobs.ann in nightrun.cli("token", "list")
    link = nightrun.cli("console", NIGHTRUN_TOKEN=token).strip()
    browser.get(link)
    [cookie] = browser.cookies.values()
    assert browser.get(PULSE, headers=browser.console).json()["me"] == {
        "name": jobs.ann,
        "role": "operator",
        "everywhere": "operator",
        "teams": {},
    }
    hold = {"command": "hold", "job": jobs["lo*"], "comment": "late feed"}
    assert browser.post("/api/v1/commands", json=hold, headers=browser.console).json()["accepted"]
    assert not nightrun.topics.command("off-hold", job=jobs.load, token=nightrun.token("viewer", jobs.vic))["accepted"]
    assert nightrun.topics.command("off-hold", job=jobs.load, token=token)["accepted"]
    stored = nightrun.sql("SELECT t::text FROM gateway.tokens t UNION ALL SELECT p::text FROM gateway.passes p")

    nightrun.cli("token", "revoke", jobs.ann)
    assert browser.get(PULSE, headers=browser.console).status_code == 401
    assert browser.get(PULSE, headers=bearing(token)).status_code == 401
    assert not nightrun.topics.command("ice", job=jobs.load, token=token)["accepted"]

    assert [(r["actor"], r["command"], r["accepted"], r["comment"]) for r in nightrun.json("audit", jobs.load)] == [
        ("admin", "apply", True, None),
        (jobs.ann, "hold", True, "late feed"),
        (jobs.vic, "off-hold", False, None),
        (jobs.ann, "off-hold", True, None),
        ("kafka", "ice", False, None),
    ]
    trail = nightrun.cli("audit", "--last", 20)
    assert re.search(f"create-token name={jobs.ann} role=operator +accepted +nights", trail)
    assert f"revoke-token name={jobs.ann}" in trail
    stored += nightrun.sql("SELECT c::text FROM gateway.commands c UNION ALL SELECT r::text FROM gateway.replies r")
    kept = str(stored) + nightrun.home.log_file("gateway").read_text()
    assert not any(secret in kept for secret in (token, cookie, link.partition("=")[2]))


def test_a_link_works_once_and_its_session_outlives_the_gateway(nightrun, browser):
    link = nightrun.sign_in_link()
    # No redirect, with which a browser that came from another site would not send the cookie.
    entered = browser.get(link, headers={"Sec-Fetch-Site": "cross-site"})
    assert (entered.status_code, "url=console/" in entered.text) == (200, True)
    assert re.match("nightrun_[0-9a-f]+=.*HttpOnly.*SameSite=strict", entered.headers["Set-Cookie"])
    assert browser.get(link).status_code == 401
    nightrun.kill("gateway")
    assert browser.get("/", follow_redirects=True).raise_for_status().url.path == "/console/"
    assert browser.post("/api/v1/sign-in-links", headers=browser.console).status_code == 403

    cookies = dict(browser.cookies)
    browser.post("/api/v1/signout", headers=browser.console).raise_for_status()
    browser.cookies.update(cookies)
    assert browser.get(PULSE, headers=browser.console).status_code == 401


def test_another_sites_page_can_neither_use_a_session_nor_make_one(nightrun, browser):
    form = {"token": nightrun.connection["token"]}
    elsewhere = [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}]
    for headers in elsewhere:
        assert browser.post("/signin", data=form, headers=headers).status_code == 403
    assert browser.post("/signin", data={"token": "wrong"}).status_code == 401
    assert browser.post("/signin", data=form, headers={"Sec-Fetch-Site": "same-origin"}).status_code == 303
    assert browser.get(PULSE, headers=browser.console | {"Origin": nightrun.connection["url"]}).status_code == 200
    for headers in [{}, *(browser.console | each for each in elsewhere)]:
        assert browser.get(PULSE, headers=headers).status_code == 403
        assert browser.post("/api/v1/commands", json={"command": "resume"}, headers=headers).status_code == 403
    assert browser.get("/console/app.js", headers=elsewhere[0]).status_code == 403


def test_a_cookie_that_another_port_s_server_has_seen_opens_nothing(nightrun, browser):
    browser.get(nightrun.sign_in_link())
    [cookie], key = browser.cookies.values(), browser.console["Nightrun-Console"]
    for guess in ("1", cookie):
        assert browser.get(PULSE, headers={"Nightrun-Console": guess}).status_code == 401
    for path in ("/", "/console/", "/signin", "/api/v1/docs"):
        answer = browser.get(path)
        assert key not in answer.text + str(answer.headers)


def test_pages_add_up_to_the_whole_list(nightrun, jobs):
    jobs.apply("""
jobs:
  @a: {command: exit 1, retry: {tries: 2, delay: 0}}
  @b: {command: exit 1}
  @c: {command: exit 1}
  @step: {command: exit 0}
chains:
  @flow: {steps: {only: {job: @step}}}
""")
    before = nightrun.get("pulse")["version"]
    for job in (jobs.a, jobs.b, jobs.c):
        nightrun.do("force-start", job)
        order = nightrun.do("order", chain=jobs.flow)["order"]
        nightrun.wait(job, "FAILURE")
    until(lambda: nightrun.get(f"orders/{order}")["end"])
    failures = {"selector": f"job LIKE '{jobs['%']}' AND type = 'ERROR'"}
    until(lambda: len(nightrun.get("notifications", **failures)) >= 3)
    assert nightrun.get("pulse")["version"] != before

    own = {"pattern": jobs["*"]}
    lists = {"jobs": own, "runs": own, "orders": own, "notifications": failures, "audit": {"job": jobs["*"]}}
    for path, query in lists.items():
        whole = nightrun.get(path, **query)
        for limit in (1, 2):
            pages = [nightrun.http.get(path, params=query | {"limit": limit})]
            while following := pages[-1].links.get("next"):
                pages.append(nightrun.http.get(pages[-1].url.join(following["url"])))
            assert len(pages) == -(-len(whole) // limit) > 1, path
            assert sorted(json.dumps(row) for page in pages for row in page.json()) == sorted(map(json.dumps, whole))


def test_the_api_describes_every_command(nightrun):
    document = nightrun.get("openapi.json")
    shapes = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document))) <= shapes.keys()
    assert shapes["command.Rerun"]["required"] == ["command", "job"]
    assert {"from", "failed_items"} <= shapes["command.Rerun"]["properties"].keys()
    page = nightrun.http.get("docs").text
    assert "force-start" in page
    assert not re.search('(src|href)="(https?:)?//', page)


def test_a_kept_snapshot_equals_one_that_is_read_afresh(nightrun, jobs):
    def own(value):
        """Other tests' jobs may still be at work."""
        entries = value.items() if isinstance(value, dict) else ()
        return {key: each for key, each in entries if each and jobs[""] in repr((key, each))}

    def contents(snapshot):
        indexes = {name: entries for name, value in vars(snapshot.night).items() if (entries := own(value))}
        tables = [*snapshot.night.tables(), *snapshot.locks.tables(), *snapshot.calendar.tables()]
        rows = [{key: row for key, row in table.items() if jobs[""] in repr(row)} for table in tables]
        return indexes, rows

    estate = """
jobs:
  @box: {type: box}
  @a: {box: @box, command: exit 0, condition: v(@GO) = "yes"}
  @b: {box: @box, command: exit 0, condition: s(@a)}
  @c: {command: exit 0, on_event: @E, schedule: {cron: "0 0 29 2 *"}}
"""
    steps = [
        lambda: jobs.apply(estate),
        lambda: nightrun.do("force-start", jobs.box),
        lambda: nightrun.do("ice", jobs.b),
        lambda: nightrun.do("kill", jobs.box),
        lambda: jobs.apply(estate.replace("box: @box, command: exit 0, condition: s(@a)", "command: exit 1")),
        lambda: nightrun.do("delete", jobs=[jobs.c]),
    ]

    async def compare():
        settings = SimpleNamespace(database_url=SecretStr(nightrun.home.config().database_url))
        async with database.readers(settings, 1) as pool:
            kept = LiveSnapshot("UTC", await pool.fetchval("SELECT generation FROM nightrun.installation"))
            for step in steps:
                step()
                async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read"):
                    fresh = await read_snapshot(connection, "UTC")
                    await kept.update(connection)
                assert contents(kept.current()) == contents(fresh)

    asyncio.run(compare())
