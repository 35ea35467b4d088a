import csv
import io
from datetime import UTC, datetime

import httpx


def test_sign_ins_and_refused_requests_are_recorded(nightrun, jobs):
    token, url = nightrun.token("viewer", jobs.ann), nightrun.connection["url"]
    with httpx.Client(trust_env=False, headers={"Sec-Fetch-Site": "none"}) as browser:
        browser.get(nightrun.sign_in_link(token=token))
        entered = browser.post(f"{url}/signin", data={"token": token})
        browser.headers["Nightrun-Console"] = entered.headers["Location"].partition("key=")[2]
        refusal = browser.post(f"{url}/api/v1/jil", json={"script": "delete_job: x"})
        assert browser.post(f"{url}/api/v1/signout").is_success
    entries = nightrun.get("audit", actor=jobs.ann)[::-1]
    assert [(each["command"], each["accepted"], each["fields"]) for each in entries] == [
        ("sign-in", True, {"via": "link", "address": "127.0.0.1"}),
        ("sign-in", True, {"via": "token", "address": "127.0.0.1"}),
        ("request", False, {"to": "POST /api/v1/jil", "address": "127.0.0.1"}),
        ("sign-out", True, {"address": "127.0.0.1"}),
    ]
    assert entries[2]["message"] == refusal.json()["detail"]


def test_a_range_of_the_trail_is_exported_as_text(nightrun, jobs):
    headers, times = {"Authorization": f"Bearer {nightrun.token('viewer', jobs.ann)}"}, []
    for comment in ("early", '=1+1,"é"\nmore', "plain", "late"):
        times.append(datetime.now(UTC).isoformat())
        nightrun.http.post("commands", json={"command": "pause", "comment": comment}, headers=headers)
    text = nightrun.cli("audit", "--actor", jobs.ann, "--since", times[1], "--until", times[3], "--csv")
    assert [row["comment"] for row in csv.DictReader(io.StringIO(text))] == ['\'=1+1,"é"\nmore', "plain"]
    text = nightrun.http.get("audit", params={"actor": jobs.ann, "format": "csv", "last": 2}).text
    assert [row["comment"] for row in csv.DictReader(io.StringIO(text))] == ["plain", "late"]
    assert [row["comment"] for row in nightrun.get("audit", actor=jobs.ann, since=times[3])] == ["late"]
    backwards = nightrun.http.get("audit", params={"since": "1h", "until": "2h"})
    assert "ends before it begins" in backwards.json()["detail"]


def test_a_strangers_attempts_are_refused_as_before(nightrun):
    for path in ("docs", "commands", "tokens/nr_pasted_by_mistake"):
        assert nightrun.http.post(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert "nr_pasted" not in nightrun.http.get("audit", params={"actor": "(unknown)"}).text
