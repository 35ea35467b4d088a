"""Talks to the OpenID Connect provider, and only while somebody signs in.

Nothing of the provider's is cached. So a new key works at once, and one that is withdrawn stops at once.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Annotated, Any
from urllib.parse import quote

import aiohttp
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import AfterValidator, BaseModel, ValidationError
from yarl import URL

from nightrun.errors import Refused, Unreachable, in_plain_words
from nightrun.model.group_roles import group_name, parse_group_roles
from nightrun.sign_on import DISCOVERY, SignOnSettings, safe_url
from nightrun_gateway.auth.challenge import Challenge
from nightrun_gateway.rules.people import Identity

PATIENCE = 8.0
_MOST_AT_ONCE = 32
_CLOCKS_MAY_DIFFER = 60
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA", "Ed25519"]
_BAD_CLIENT = ("invalid_client", "unauthorized_client")

_Endpoint = Annotated[str, AfterValidator(safe_url)]


class _Metadata(BaseModel):
    issuer: str
    authorization_endpoint: _Endpoint
    token_endpoint: _Endpoint
    jwks_uri: _Endpoint
    userinfo_endpoint: _Endpoint | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class Provider:
    def __init__(self, issuer: str, settings: SignOnSettings) -> None:
        self.issuer, self._settings = issuer, settings
        self.roles = parse_group_roles(settings.oidc_groups)
        self.groups_claim = settings.oidc_groups_claim
        self._talks = asyncio.Semaphore(_MOST_AT_ONCE)

    async def authorization_url(self, challenge: Challenge) -> str:
        async with self._talk() as (_, metadata):
            scopes = dict.fromkeys(["openid", *self._settings.oidc_scopes.replace(",", " ").split()])
            url = URL(metadata.authorization_endpoint).update_query(
                response_type="code",
                client_id=self._settings.oidc_client_id,
                redirect_uri=challenge.redirect_uri,
                scope=" ".join(scopes),
                state=challenge.state,
                nonce=challenge.nonce,
                code_challenge=create_s256_code_challenge(challenge.verifier),
                code_challenge_method="S256",
            )
            return str(url)

    async def identify(self, code: str, challenge: Challenge) -> Identity:
        async with self._talk() as (http, metadata):
            tokens = await self._exchange(http, metadata, code, challenge)
            if "id_token" not in tokens:
                raise Refused(f"the provider gave no ID token ({tokens.get('error', 'is the scope openid allowed?')})")
            claims = self._verified(tokens, await _keys(http, metadata), metadata.issuer, challenge.nonce)
            if _claim(claims, self.groups_claim) is None and metadata.userinfo_endpoint:
                more = await _get(http, metadata.userinfo_endpoint, Authorization=f"Bearer {tokens['access_token']}")
                if more.get("sub") != claims["sub"]:
                    raise Refused("the provider's user info is of another person than its ID token")
                claims = more | claims
        given = _claim(claims, self.groups_claim)
        groups = {group_name(each) for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)}
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return Identity.of(self.issuer, str(claims["sub"]), str(name), groups & self.roles.keys())

    async def check(self) -> None:
        """The provider judges the client before the code, so a code that it never gave out tests the secret."""
        async with self._talk() as (http, metadata):
            await _keys(http, metadata)
            await self._exchange(http, metadata, "check", Challenge("http://127.0.0.1/", "", "", "x" * 43))

    @asynccontextmanager
    async def _talk(self) -> AsyncIterator[tuple[aiohttp.ClientSession, _Metadata]]:
        """Requests that wait for a slow provider must not use up the gateway's connections."""
        who = f"the sign-on provider at {self.issuer}"
        if self._talks.locked():
            raise Unreachable(f"{who} is slow, and too many sign-ins wait for it")
        try:
            async with self._talks, asyncio.timeout(PATIENCE), aiohttp.ClientSession() as http:
                metadata = _Metadata.model_validate(await _get(http, self.issuer + DISCOVERY))
                if metadata.issuer.rstrip("/") != self.issuer:
                    raise Unreachable(f"{who} says that its issuer is {metadata.issuer}")
                yield http, metadata
        except TimeoutError:
            raise Unreachable(f"{who} did not answer within {PATIENCE:g} s") from None
        except aiohttp.ClientResponseError as error:
            raise Unreachable(f"{who} answered with HTTP status {error.status}") from None
        except aiohttp.ClientError as error:
            raise Unreachable(f"{who} does not answer: {error}") from None
        except ValidationError as error:
            raise Unreachable(f"{who} describes itself wrongly: {in_plain_words(error)}") from None
        except (ValueError, KeyError, TypeError, JoseError):
            raise Unreachable(f"{who} gave an answer that is not OpenID Connect") from None

    async def _exchange(
        self, http: aiohttp.ClientSession, metadata: _Metadata, code: str, challenge: Challenge
    ) -> dict[str, Any]:
        client, secret = self._settings.oidc_client_id, self._settings.oidc_client_secret
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": challenge.verifier}
        form["redirect_uri"] = challenge.redirect_uri
        headers = {}
        if secret and "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            login = (quote(each, safe="") for each in (client, secret.get_secret_value()))
            headers["Authorization"] = aiohttp.encode_basic_auth(*login)
        else:
            form |= {"client_id": client} | ({"client_secret": secret.get_secret_value()} if secret else {})
        async with http.post(metadata.token_endpoint, data=form, headers=headers, allow_redirects=False) as response:
            if response.status not in (400, 401):
                response.raise_for_status()
            answer = {} if response.status == 401 else dict(await response.json(content_type=None))
        if response.status == 401 or answer.get("error") in _BAD_CLIENT:
            raise Refused(f"the provider does not accept the client {client} with the secret that Nightrun has")
        return answer

    def _verified(self, tokens: dict[str, Any], keys: KeySet, issuer: str, nonce: str) -> dict[str, Any]:
        expected = {"client_id": self._settings.oidc_client_id, "nonce": nonce}
        try:
            # Some providers add fields of their own to the header.
            registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
            token = jwt.decode(tokens["id_token"], keys, registry=registry)
            claims = CodeIDToken(
                token.claims,
                token.header,
                {"iss": {"essential": True, "value": issuer}, "sub": {"essential": True}},
                expected,
            )
            claims.validate(leeway=_CLOCKS_MAY_DIFFER)
        except JoseError as error:
            raise Refused(f"the provider's ID token is not valid ({error.description or error.error})") from None
        return dict(claims)


async def _get(http: aiohttp.ClientSession, url: str, **headers: str) -> dict[str, Any]:
    async with http.get(url, headers=headers, allow_redirects=False, raise_for_status=True) as response:
        return dict(await response.json(content_type=None))


async def _keys(http: aiohttp.ClientSession, metadata: _Metadata) -> KeySet:
    return KeySet.import_key_set({"keys": (await _get(http, metadata.jwks_uri))["keys"]})


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """By its name or, as for Keycloak's `realm_access.roles`, by its path."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), dict) else None
