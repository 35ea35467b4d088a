"""Signs browsers in and out."""

from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from nightrun.model.rights import Rights
from nightrun.model.values import Frozen
from nightrun_gateway.api.backend import Backend, Caller, Uses
from nightrun_gateway.api.pages import root_of, sign_in_page, signed_in_page
from nightrun_gateway.api.routes.commands import EXPIRES_AFTER, answered_by, read_body
from nightrun_gateway.auth.actors import digest_of, new_secret
from nightrun_gateway.auth.auditor import STRANGER
from nightrun_gateway.auth.middleware import is_from_elsewhere
from nightrun_gateway.rules.access import LIFE, EndPass, IssuePass, RedeemLink

_MAX_FORM_BYTES = 32_768

router = APIRouter()
site = APIRouter(include_in_schema=False)


class SignInLink(Frozen):
    path: str
    """To be added to the gateway's URL."""
    expires: datetime


class WhoAmI(Rights):
    name: str
    expires: datetime | None


@router.get("/whoami")
async def whoami(actor: Caller) -> WhoAmI:
    """The caller's name in the audit trail, their roles, and when their credential ends."""
    return WhoAmI(name=actor.name, expires=actor.expires, **dict(actor.rights))


@router.post("/sign-in-links")
async def sign_in_link(backend: Uses, actor: Caller) -> SignInLink:
    """A link that signs one browser in as the caller. It works once."""
    if actor.token is None or actor.session:
        raise HTTPException(403, "a link needs a token, since a session could otherwise renew itself for ever")
    code, expires = new_secret(), datetime.now(UTC) + LIFE["link"]
    async with in_time():
        await backend.relay.tell(IssuePass(digest=digest_of(code), issued="link", token=actor.token))
    return SignInLink(path=f"/signin?code={code}", expires=expires)


@router.post("/signout")
async def sign_out(request: Request, backend: Uses, actor: Caller, response: Response) -> dict[str, str]:
    """Ends the session or the login that the request came with."""
    if digest := actor.session or actor.login:
        async with in_time():
            await backend.relay.tell(EndPass(digest=digest))
            await backend.auditor.accepted(request, actor.name, "sign-out", "signed out")
    response.delete_cookie(backend.actors.cookie, httponly=True, samesite="strict")
    return {"status": "signed out"}


@site.get("/")
async def root() -> Response:
    return RedirectResponse("console/", 303)


@site.get("/signin")
async def follow_link(request: Request, backend: Uses, code: str = "") -> Response:
    if not code:
        return sign_in_page(request)
    cookie, link = new_secret(), digest_of(code)
    # Looked up first, so that a stranger's guess gives the rules no work.
    if await backend.actors.pass_of(link, "link"):
        async with in_time():
            await backend.relay.tell(RedeemLink(link=link, session=digest_of(cookie)))
    if (actor := await backend.actors.in_session(cookie)) is None:
        return await turn_away(request, backend, "This link has been used, or has expired.", via="link")
    async with in_time():
        await backend.auditor.accepted(request, actor.name, "sign-in", "signed in", via="link")
    return enter(request, backend, cookie)


@site.post("/signin")
async def paste_token(request: Request, backend: Uses) -> Response:
    actor = await backend.actors.of((await read_form(request)).get("token", "").strip())
    if actor is None or actor.token is None:
        return await turn_away(request, backend, "That token is not valid.", via="token")
    cookie = new_secret()
    async with in_time():
        await backend.relay.tell(IssuePass(digest=digest_of(cookie), issued="session", token=actor.token))
        await backend.auditor.accepted(request, actor.name, "sign-in", "signed in", via="token")
    return enter(request, backend, cookie)


async def read_form(request: Request) -> dict[str, str]:
    if is_from_elsewhere(request):
        raise HTTPException(403, "another site's page may not sign anyone in")
    return dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace")))


def is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))


def in_time() -> AbstractAsyncContextManager[None]:
    return answered_by(datetime.now(UTC) + EXPIRES_AFTER, "the gateway that decides did not answer: try again")


async def turn_away(
    request: Request, backend: Backend, problem: str, *, via: str, by: str = STRANGER, status: int = 401
) -> Response:
    await backend.auditor.refused(request, by, "sign-in", problem, via=via)
    return sign_in_page(request, problem, status)


def enter(request: Request, backend: Backend, cookie: str) -> Response:
    # A browser withholds a Strict cookie from the redirects of a visit that began elsewhere. A page begins a new visit.
    began_here = request.headers.get("sec-fetch-site") in ("same-origin", "none")
    console = f"{root_of(request)}console/#key={backend.actors.key_of(cookie)}"
    response = RedirectResponse(console, 303) if began_here else signed_in_page(console)
    life, secure = int(LIFE["session"].total_seconds()), is_secure(request)
    response.set_cookie(backend.actors.cookie, cookie, life, secure=secure, httponly=True, samesite="strict")
    return response
