import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.servers import HOST, PASSWORD, smtp_server
from channels.support import AWKWARD, attempt
from nightrun_notifier.senders.mail import full_host_name
from nightrun_notifier.senders.smtp_replies import refuses_the_mailbox, refuses_the_text

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


def email(box, scheme="smtp", login="", **keys):
    return {"email": {"smtp": f"{scheme}://{login}{HOST}:{box.port}", "to": ["desk@example.com"]} | keys}


async def test_a_name_and_a_message_stay_text():
    with smtp_server() as box:
        assert await attempt(email(box, **{"from": "batch@example.com"}), job=AWKWARD, message=AWKWARD) is None
    (mail,) = box.mails
    assert box.recipients == [["desk@example.com"]]
    assert (mail["From"], mail["Bcc"], mail["X"]) == ("batch@example.com", None, None)
    assert mail["Subject"].startswith("[Nightrun] ERROR é  Bcc: x@example.com")
    assert AWKWARD.splitlines() == mail.get_content().splitlines()[:5]


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_it_logs_in_over_tls_once_it_trusts_the_certificate(authority, scheme):
    starttls = {"tls_context": authority.context, "require_starttls": True, "auth_required": True}
    smtps = {"ssl_context": authority.context, "auth_require_tls": False}
    with smtp_server(**starttls if scheme == "smtp" else smtps) as box:
        failure = await attempt(email(box, scheme, "batch:${SECRET}@"))
        assert ("CERTIFICATE_VERIFY_FAILED" in failure.error, failure.for_good, box.logins) == (True, False, [])
        assert await attempt(email(box, scheme, "batch:${SECRET}@", ca_file=authority.ca_file)) is None
        assert (box.logins, len(box.mails)) == ([PASSWORD], 1)
        failure = await attempt(email(box, scheme, "batch:wrong@", ca_file=authority.ca_file))
        assert ("535" in failure.error, failure.for_good) == (True, False)


async def test_a_password_goes_in_the_clear_only_to_this_host(monkeypatch):
    with smtp_server(auth_require_tls=False) as box:
        assert await attempt(email(box, login="batch:${SECRET}@")) is None
        assert "STARTTLS" in (await attempt(email(box, starttls=True))).error
        monkeypatch.setattr("nightrun_notifier.senders.mail.is_loopback", lambda _peer: False)
        assert "no TLS" in (await attempt(email(box, login="batch:${SECRET}@"))).error
    assert (len(box.logins), len(box.mails)) == (1, 1)


async def test_each_recipient_is_served_refused_or_tried_again():
    with smtp_server() as box:
        assert (await attempt(email(box, to=["gone@example.com"]))).for_good
        own = ("a@example.com", "gone@example.com", "busy@example.com", "b@example.com\r\nRSET", "${SECRET}")
        failure = await attempt(email(box), recipients=own)
    assert (failure.for_good, failure.remaining) == (False, ("busy@example.com",))
    assert failure.is_partly_final
    assert box.recipients == [["a@example.com", "${SECRET}"]]


@pytest.mark.parametrize(
    ("short", "full", "greeting", "domain"),
    [
        ("batch1", "batch1.example.org", "batch1.example.org", "batch1.example.org"),
        ("batch1", "batch1", f"[{HOST}]", "batch1.localdomain"),
        ("my_box", "localhost.localdomain", f"[{HOST}]", "my-box.localdomain"),
    ],
)
async def test_it_greets_and_signs_with_a_full_name(monkeypatch, request, authority, short, full, greeting, domain):
    monkeypatch.setattr("socket.gethostname", lambda: short)
    monkeypatch.setattr("socket.getfqdn", lambda: full)
    full_host_name.cache_clear()
    request.addfinalizer(full_host_name.cache_clear)
    with smtp_server(tls_context=authority.context) as box:
        for starttls in (None, False):
            assert await attempt(email(box, starttls=starttls, ca_file=authority.ca_file)) is None
    assert (box.greetings, box.mails[0]["From"]) == ([greeting] * 2, f"nightrun@{domain}")


@pytest.mark.parametrize(
    ("reply", "for_good"),
    [
        ("504 5.5.2 <batch1>: Helo command rejected: need fully-qualified hostname", False),
        ("554 5.7.1 <desk@example.com>: Relay access denied", False),
        ("550 5.1.0 <batch@example.com>: Sender address rejected: User unknown", False),
        ("553 5.1.8 Domain of sender address does not exist", False),
        ("530 5.7.0 Must issue a STARTTLS command first", False),
        ("550 Sender verify failed: unrouteable address", False),
        ("550 relay not permitted", False),
        ("550 5.1.1 <desk@example.com>: Recipient address rejected: User unknown in relay recipient table", True),
        ("550 <client@example.com> unknown user", True),
    ],
)
async def test_only_a_refusal_of_the_mailbox_is_final(reply, for_good):
    with smtp_server() as box:
        box.refusals["desk"] = reply
        failure = await attempt(email(box))
    assert (failure.for_good, failure.aside, failure.remaining) == (for_good, not for_good, ())


async def test_only_a_refusal_of_the_text_itself_is_final():
    with smtp_server(data_size_limit=100) as box:
        assert (await attempt(email(box))).for_good
    assert not refuses_the_text(554, "Message rejected: the address is not verified")
    assert not refuses_the_text(554, "5.2.252 this account may not send as that one")


@given(st.integers(400, 599), st.integers(0, 30), st.text() | st.just("no such user"))
def test_a_refusal_for_now_or_by_policy_is_never_final(code, detail, words):
    for is_final in (refuses_the_mailbox, refuses_the_text):
        assert not is_final(code, f"5.7.{detail} {words}")
        assert not is_final(400 + code % 100, words)
