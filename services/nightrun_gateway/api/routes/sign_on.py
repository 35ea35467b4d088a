"""Signs browsers and terminals in through the OpenID Connect provider.

What an attempt needs to remember is sealed and kept by the browser. So any gateway can finish what another began, and
a stranger's attempts store nothing.
"""

import base64
import hashlib
import re
import secrets
import time
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeVar

from cryptography.fernet import Fernet, InvalidToken
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun.findings import Finding, fault, ok, warning
from nightrun.logins import LOGIN_PREFIX
from nightrun.model.group_roles import rights_of_groups
from nightrun.model.rights import Rights
from nightrun.model.values import Frozen
from nightrun_gateway.api.backend import Backend, Uses
from nightrun_gateway.api.pages import approval_page, notice_page, sign_in_page, terminal_page
from nightrun_gateway.api.routes.sessions import enter, in_time, is_secure, read_form, turn_away
from nightrun_gateway.auth.actors import digest_of, new_secret
from nightrun_gateway.auth.challenge import Challenge
from nightrun_gateway.auth.permits import CHALLENGE
from nightrun_gateway.rules.access import LIFE, IssuePass, RedeemApproval
from nightrun_gateway.rules.people import Identity, SignOn
from nightrun_queries.teams import read_teams

if TYPE_CHECKING:
    from nightrun_gateway.auth.provider import Provider

_ATTEMPT_SECONDS = int(LIFE["approval"].total_seconds())
_CODE = r"[A-Z2-7]{4}-[A-Z2-7]{4}-[A-Z2-7]{4}"
_HOME = r"https?://[^\s/?#@]{1,300}/([^\s?#]{0,300}/)?"
_NOBODY = ""
_NO_GROUP = "in no group that has a role in Nightrun. Ask an admin to add you to one."
_START_AGAIN = "This sign-in has expired, or began in another browser. Begin again."

router = APIRouter()
site = APIRouter(include_in_schema=False)

Sealed = TypeVar("Sealed", bound=BaseModel)


class _Attempt(Frozen):
    challenge: Challenge
    terminal: str


class _Approval(Frozen):
    who: Identity
    terminal: str


class LoginState(Frozen):
    status: Literal["waiting", "approved"]
    code: str
    path: str
    """Of the page that approves it. To be added to the gateway's URL."""
    expires: datetime | None = None


@site.get("/signin/terminal")
async def terminal(request: Request, backend: Uses, code: str = "") -> Response:
    _provider(backend)
    if not re.fullmatch(_CODE, code):
        return sign_in_page(request, "This link is not whole. Copy it again from the terminal.")
    return terminal_page(code)


@site.get("/signin/provider")
async def begin(request: Request, backend: Uses, home: str = "", terminal: str = "") -> Response:
    """`home` is the gateway as the browser sees it, which a proxy hides. The provider takes only those it knows."""
    home = home or str(request.base_url)
    if not (re.fullmatch(_HOME, home) and re.fullmatch(f"({_CODE})?", terminal)):
        return sign_in_page(request, _START_AGAIN)
    challenge = Challenge(f"{home}signin/callback", secrets.token_hex(16), new_secret(), new_secret())
    try:
        response = RedirectResponse(await _provider(backend).authorization_url(challenge), 303)
    except Unreachable as error:
        return sign_in_page(request, _cannot(error), 503)
    name, sealed = _cookie(backend, challenge.state), _seal(backend, _Attempt(challenge=challenge, terminal=terminal))
    # Not Strict, for it must come back with the provider's redirect.
    response.set_cookie(name, sealed, _ATTEMPT_SECONDS, secure=is_secure(request), httponly=True, samesite="lax")
    return response


@site.get("/signin/callback")
async def callback(request: Request, backend: Uses, state: str = "", code: str = "", error: str = "") -> Response:
    name = _cookie(backend, state)
    attempt = _unseal(backend, _Attempt, request.cookies.get(name, ""))
    if attempt is None or attempt.challenge.state != state:
        return await turn_away(request, backend, _START_AGAIN, via="provider")
    response = await _finish(request, backend, attempt, code, error)
    response.delete_cookie(name, httponly=True)
    return response


async def _finish(request: Request, backend: Backend, attempt: _Attempt, code: str, error: str) -> Response:
    via = "login" if attempt.terminal else "provider"
    try:
        if error or not code:
            raise Refused(f"the provider did not sign you in ({error[:100] or 'it gave no code'})")
        who = await _provider(backend).identify(code, attempt.challenge)
    except NightrunError as failure:
        status = 503 if isinstance(failure, Unreachable) else 401
        return await turn_away(request, backend, _cannot(failure), via=via, status=status)
    cookie = new_secret()
    if not who.groups:
        async with in_time():
            await backend.relay.tell(SignOn(who=who, rights=Rights(), digest="", issued="session"))
            if attempt.terminal:
                await backend.relay.tell(IssuePass(digest=_key(attempt.terminal), issued="approval", token=_NOBODY))
        return await turn_away(request, backend, f"You are {who.name}, {_NO_GROUP}", via=via, by=who.name, status=403)
    if attempt.terminal:
        # Asked only now: the provider may have let the browser through unasked, on a visit that somebody else began.
        return approval_page(who.name, attempt.terminal, _seal(backend, _Approval(who=who, terminal=attempt.terminal)))
    await _admit(request, backend, who, digest_of(cookie), "session")
    return enter(request, backend, cookie)


@site.post("/signin/terminal")
async def approve(request: Request, backend: Uses) -> Response:
    approval = _unseal(backend, _Approval, (await read_form(request)).get("approval", ""))
    if approval is None:
        return await turn_away(request, backend, _START_AGAIN, via="login")
    await _admit(request, backend, approval.who, _key(approval.terminal), "approval")
    return notice_page("Approved", "Go back to your terminal. You can close this page.")


async def _admit(
    request: Request, backend: Backend, who: Identity, digest: str, kind: Literal["session", "approval"]
) -> None:
    rights = rights_of_groups(who.groups, _provider(backend).roles)
    async with in_time():
        await backend.relay.tell(SignOn(who=who, rights=rights, digest=digest, issued=kind))
        if (held := await backend.actors.pass_of(digest, kind)) is None:
            raise Refused(f"you are {_NO_GROUP}")
        facts = {"via": "provider" if kind == "session" else "login", "groups": ", ".join(who.groups)}
        await backend.auditor.accepted(request, held.token, "sign-in", "signed in", **facts, subject=who.subject)


@router.post("/login")
async def login(request: Request, backend: Uses) -> LoginState:
    """For `nightrun login`, which asks again and again. Nothing is stored until a person approves.

    The bearer token is a new one that the caller makes up: `nr_login_` and 43 random characters of URL-safe base64.
    """
    token = request.headers.get("authorization", "").partition(" ")[2].strip()
    if not re.fullmatch(f"{LOGIN_PREFIX}[A-Za-z0-9_-]{{43}}", token):
        if await backend.actors.of(token):
            raise HTTPException(422, f"a login needs a new token that begins with {LOGIN_PREFIX}")
        raise HTTPException(401, "the token is missing or not valid", CHALLENGE)
    _provider(backend)
    digest = digest_of(token)
    letters = base64.b32encode(hashlib.sha256(digest.encode()).digest()).decode()
    code = f"{letters[:4]}-{letters[4:8]}-{letters[8:12]}"
    if approval := await backend.actors.pass_of(_key(code), "approval"):
        if approval.token == _NOBODY:
            raise NightrunError(f"You are {_NO_GROUP}")
        async with in_time():
            await backend.relay.tell(RedeemApproval(approval=_key(code), login=digest))
    held, path = await backend.actors.pass_of(digest, "login"), f"/signin/terminal?code={code}"
    if held is None:
        return LoginState(status="waiting", code=code, path=path)
    return LoginState(status="approved", code=code, path=path, expires=held.expires)


@router.get("/sign-on")
async def check(backend: Uses) -> list[Finding]:
    """For `nightrun doctor`: whether people can sign in through the provider. Empty if there is none."""
    if (provider := backend.provider) is None:
        return []
    began = time.monotonic()
    try:
        await provider.check()
    except Unreachable as error:
        found = fault("sign-on", str(error), "Check the provider and its address. Tokens and sessions still work.")
    except Refused as error:
        found = fault("sign-on", str(error), "Copy the client's id and secret from the provider again.")
    else:
        found = ok("sign-on", f"{provider.issuer} answers in {(time.monotonic() - began) * 1000:,.0f} ms")
    named = {team for rights in provider.roles.values() for team in rights.teams}
    cure = "Define the team, or mend the group's role."
    missing = sorted(named - (await read_teams(backend.pool)).keys())
    return [found, *(warning("sign-on", f"a group has a role in {team}, which is no team", cure) for team in missing)]


def _provider(backend: Backend) -> "Provider":
    if backend.provider is None:
        raise Refused("This Nightrun has no sign-on provider. Use a token, or set one up with `up --oidc-issuer`.")
    return backend.provider


def _cannot(error: NightrunError) -> str:
    return f"Cannot sign you in: {error}. A token still works."


def _key(code: str) -> str:
    return digest_of(f"approval {code}")


def _cookie(backend: Backend, state: str) -> str:
    """One for each attempt, so that two tabs do not disturb each other."""
    return f"{backend.actors.cookie}_{digest_of(state)[:8]}"


def _fernet(backend: Backend, kind: type[BaseModel]) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(backend.actors.key_for(kind.__name__)))


def _seal(backend: Backend, value: BaseModel) -> str:
    return _fernet(backend, type(value)).encrypt(value.model_dump_json().encode()).decode()


def _unseal(backend: Backend, kind: type[Sealed], text: str) -> Sealed | None:
    try:
        return kind.model_validate_json(_fernet(backend, kind).decrypt(text, _ATTEMPT_SECONDS))
    except (InvalidToken, ValueError):
        return None
