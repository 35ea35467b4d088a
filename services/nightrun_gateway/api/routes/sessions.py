"""Signs browsers in and out."""

from datetime import UTC, datetime
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from nightrun.messages.base import Message
from nightrun.model.values import Frozen
from nightrun_gateway.api.backend import Backend, Caller, Uses
from nightrun_gateway.api.pages import sign_in_page, signed_in_page
from nightrun_gateway.api.routes.commands import EXPIRES_AFTER, answered_by, read_body
from nightrun_gateway.auth.actors import digest_of, new_secret
from nightrun_gateway.auth.middleware import is_from_elsewhere
from nightrun_gateway.rules.access import LIFE, EndPass, IssuePass, RedeemLink

_MAX_FORM_BYTES = 4096

router = APIRouter()
site = APIRouter(include_in_schema=False)


class SignInLink(Frozen):
    path: str
    """To be added to the gateway's URL."""
    expires: datetime


@router.post("/sign-in-links")
async def sign_in_link(backend: Uses, actor: Caller) -> SignInLink:
    """A link that signs one browser in as the caller. It works once."""
    if actor.token is None or actor.session:
        raise HTTPException(403, "a link needs a token, since a session could otherwise renew itself for ever")
    code, expires = new_secret(), datetime.now(UTC) + LIFE["link"]
    await _tell(backend, IssuePass(digest=digest_of(code), issued="link", token=actor.token))
    return SignInLink(path=f"/signin?code={code}", expires=expires)


@router.post("/signout")
async def sign_out(backend: Uses, actor: Caller, response: Response) -> dict[str, str]:
    """Ends the session that the request came with."""
    if actor.session:
        await _tell(backend, EndPass(digest=actor.session))
    response.delete_cookie(backend.actors.cookie, httponly=True, samesite="strict")
    return {"status": "signed out"}


@site.get("/")
async def root() -> Response:
    return RedirectResponse("console/", 303)


@site.get("/signin")
async def follow_link(request: Request, backend: Uses, code: str = "") -> Response:
    if not code:
        return sign_in_page()
    cookie, link = new_secret(), digest_of(code)
    # Looked up first, so that a stranger's guess gives the rules no work.
    if await backend.actors.has_pass(link):
        await _tell(backend, RedeemLink(link=link, session=digest_of(cookie)))
    if await backend.actors.in_session(cookie) is None:
        return sign_in_page("This link has been used, or has expired.")
    return _enter(request, backend, cookie)


@site.post("/signin")
async def paste_token(request: Request, backend: Uses) -> Response:
    if is_from_elsewhere(request):
        raise HTTPException(403, "another site's page may not sign anyone in")
    form = parse_qs((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace"))
    actor = await backend.actors.of(form.get("token", [""])[0].strip())
    if actor is None or actor.token is None:
        return sign_in_page("That token is not valid.")
    cookie = new_secret()
    await _tell(backend, IssuePass(digest=digest_of(cookie), issued="session", token=actor.token))
    return _enter(request, backend, cookie)


async def _tell(backend: Backend, message: Message) -> None:
    async with answered_by(datetime.now(UTC) + EXPIRES_AFTER, "the gateway that decides did not answer: try again"):
        await backend.relay.tell(message)


def _enter(request: Request, backend: Backend, cookie: str) -> Response:
    # A browser withholds a Strict cookie from the redirects of a visit that began elsewhere. A page begins a new visit.
    began_here = request.headers.get("sec-fetch-site") in ("same-origin", "none")
    console = f"console/#key={backend.actors.key_of(cookie)}"
    response = RedirectResponse(console, 303) if began_here else signed_in_page(console)
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    life = int(LIFE["session"].total_seconds())
    response.set_cookie(backend.actors.cookie, cookie, life, secure=is_secure, httponly=True, samesite="strict")
    return response
