import base64
import json

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey
from pydantic import ValidationError

from live.provider import CLIENT_SECRET, fake_provider
from nightrun.errors import Refused, Unreachable
from nightrun.sign_on import SignOnSettings
from nightrun_gateway.auth.challenge import Challenge
from nightrun_gateway.auth.provider import Provider

CHALLENGE = Challenge("http://127.0.0.1/signin/callback", "state", "nonce", "v" * 43)


@pytest.fixture
def fake():
    with fake_provider() as started:
        started.person = {"sub": "1", "preferred_username": "ann", "groups": ["/pay", "chess", "/old/hr"]}
        yield started


def provider_of(fake, **changes):
    given = {"oidc_client_secret": CLIENT_SECRET, "oidc_groups": "pay=operator:pay; hr=viewer"} | changes
    return Provider(fake.issuer, SignOnSettings(**given))


async def sign_in(provider):
    async with httpx.AsyncClient(trust_env=False, verify=False) as browser:
        back = await browser.get(await provider.authorization_url(CHALLENGE))
    return await provider.identify(httpx.URL(back.headers["Location"]).params["code"], CHALLENGE)


async def test_a_person_is_known_before_and_after_a_rotation_of_keys(fake):
    provider = provider_of(fake)
    who = await sign_in(provider)
    assert (who.name, who.subject, who.groups) == ("user:ann", "1", ("pay",))
    fake.rotate()
    assert await sign_in(provider) == who


@pytest.mark.parametrize(
    "claims",
    [
        {"iss": "https://other.example"},
        {"aud": "other"},
        {"aud": ["nightrun", "other"], "azp": "other"},
        {"exp": 1000},
        {"exp": None},
        {"nonce": "other"},
        {"nonce": None},
        {"sub": ""},
    ],
    ids=str,
)
async def test_a_token_that_is_not_for_this_sign_in_is_refused(fake, claims):
    fake.person |= claims
    with pytest.raises(Refused, match="ID token is not valid"):
        await sign_in(provider_of(fake))


def unsigned(header, claims):
    parts = (base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in (header, claims))
    return ".".join([*parts, ""])


@pytest.mark.parametrize(
    "sign",
    [
        lambda kid, claims: jwt.encode({"alg": "ES256", "kid": kid}, claims, ECKey.generate_key()),
        lambda kid, claims: jwt.encode({"alg": "ES256", "kid": "other"}, claims, ECKey.generate_key()),
        lambda kid, claims: jwt.encode({"alg": "HS256", "kid": kid}, claims, OctKey.import_key(CLIENT_SECRET)),
        lambda kid, claims: unsigned({"alg": "none", "kid": kid}, claims),
    ],
)
async def test_a_token_that_the_provider_has_not_signed_is_refused(fake, sign):
    fake.sign = lambda claims: sign(fake.key.kid, claims)
    with pytest.raises(Refused, match="ID token is not valid"):
        await sign_in(provider_of(fake))


async def test_groups_may_come_from_the_user_info_and_from_a_nested_claim(fake):
    provider, fake.user_info = provider_of(fake, oidc_groups_claim="access.roles"), {"access": {"roles": "hr"}}
    assert (await sign_in(provider)).groups == ("hr",)
    fake.user_info["sub"] = "2"
    with pytest.raises(Refused, match="another person"):
        await sign_in(provider)


async def test_the_check_names_what_is_wrong(fake, monkeypatch):
    await provider_of(fake).check()
    with pytest.raises(Refused, match="does not accept the client nightrun"):
        await provider_of(fake, oidc_client_secret="wrong").check()
    for fake.metadata, words in [({"issuer": "https://other.example"}, "its issuer is"), ({"jwks_uri": 1}, "jwks_uri")]:
        with pytest.raises(Unreachable, match=words):
            await provider_of(fake).check()
    fake.answers.clear()
    monkeypatch.setattr("nightrun_gateway.auth.provider.PATIENCE", 0.05)
    with pytest.raises(Unreachable, match="did not answer within"):
        await provider_of(fake).check()


@pytest.mark.parametrize("issuer", ["http://login.example.org", "login.example.org", "https://a:b@login.example.org"])
def test_a_provider_needs_tls(issuer):
    with pytest.raises(ValidationError, match="https://"):
        SignOnSettings(oidc_issuer=issuer, oidc_groups="a=viewer")


def test_a_provider_needs_a_group():
    with pytest.raises(ValidationError, match="nobody could sign in"):
        SignOnSettings(oidc_issuer="https://login.example.org")
