"""libpq's options are honoured or refused, and never passed over."""

import pytest

from nightrun.errors import NightrunError
from nightrun.runtime.postgres.url import parse

URL = "postgresql://ann:hush@db/night"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (URL + "?channel_binding=require", "channel_binding=require. Use sslmode=verify-full"),
        (URL + "?gssencmode=require", "gssencmode=require"),
        (URL + "?require_auth=scram-sha-256", "require_auth"),
        (URL + "?target_session_attrs=leader", "read-write or"),
        (URL + "?connect_timeout=5s", "connect_timeout must be a whole number"),
        (URL + "?sslmode", "is not like"),
        ("host=db password=hush", "is not like"),
        ("postgresql:///night?host=a,b,c&port=1,2", "3 hosts, but 2 ports"),
    ],
)
def test_a_refusal_names_the_cause_and_not_the_password(url, cause):
    with pytest.raises(NightrunError, match=cause) as refusal:
        parse(url)
    assert "hush" not in str(refusal.value)


def test_channel_binding_is_not_passed_over_in_a_variable_or_a_service_file(monkeypatch, tmp_path):
    (tmp_path / "services").write_text("[night]\nchannel_binding=require\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    with pytest.raises(NightrunError, match="channel_binding"):
        parse(URL + "?service=night")
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(NightrunError, match="channel_binding"):
        parse(URL)
    assert parse(URL + "?channel_binding=prefer").hosts == [URL + "?"]


def test_other_options_stay_with_each_host():
    url = parse("postgresql://ann:p%40ss@a:1,[::1]:2/night?keepalives=0&options=-c%20work_mem%3D8MB")
    assert url.hosts == [
        f"postgresql://ann:p%40ss@{host}/night?options=-c%20work_mem%3D8MB" for host in ("a:1", "[::1]:2")
    ]
    assert (url.numbers["keepalives"], url.target) == (0, "primary")
    assert parse("postgresql:///night?host=a,b&port=7").hosts == [
        f"postgresql:///night?host={host}&port=7" for host in "ab"
    ]
