"""The pages that the gateway writes itself. They need no other file, since no file is served before sign-in."""

import base64
import hashlib
from html import escape

from fastapi import Request
from fastapi.responses import HTMLResponse

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --line: #8886; --shade: #8882 }
main { max-width: 62rem; margin: 3rem auto; padding: 0 1.5rem }
main.narrow { max-width: 28rem; margin-top: 16vh }
code { font: 0.9em ui-monospace, monospace; background: var(--shade); padding: 0.1em 0.35em; border-radius: 4px }
label { display: block; font-weight: 600; margin: 1.5rem 0 0.3rem }
input, button { font: inherit; padding: 0.5rem 0.9rem; border: 1px solid var(--line); border-radius: 6px }
input { width: 100%; box-sizing: border-box; margin-bottom: 0.8rem }
button { background: #2456c4; color: white; cursor: pointer }
.code { font: 600 1.6rem ui-monospace, monospace }
[role=alert] { border-left: 4px solid #d33; background: var(--shade); padding: 0.6rem 0.9rem }
section { border-top: 1px solid var(--line); padding-bottom: 0.5rem }
table { border-collapse: collapse }
td { padding: 0.15rem 1.2rem 0.15rem 0; vertical-align: top }
"""
# A server never sees a URL's fragment, which is what names the console's page. So it waits in the browser's storage,
# where the console finds it after a sign-in in any tab. Nothing but a fragment is kept, so it can lead nowhere else.
_SIGN_IN_SCRIPT = """
const form = document.forms[0], home = new URL(".", form.action), place = location.hash;
// The path must change, or the browser would stay on this page. The root leads to the console.
const enter = () => location.replace(home + (location.pathname.endsWith("/console/") ? "" : "console/") + place);
if (place.startsWith("#/")) {
  const remember = () => localStorage.setItem("place", JSON.stringify({ place, at: Date.now() }));
  remember();
  form.action += place;
  form.addEventListener("submit", remember);
  document.querySelector("a").hash = place;
  // A browser withholds the cookie from a link on another site, so there may be a session after all.
  const key = localStorage.getItem("session key");
  if (key) fetch(home + "api/v1/pulse", { headers: { "Nightrun-Console": key } }).then(({ ok }) => {
    if (!ok) return;
    localStorage.removeItem("place");
    enter();
  });
}
addEventListener("hashchange", () => location.reload());
addEventListener("storage", ({ key }) => key === "session key" && enter());
"""
# Not a form, whose redirect to the provider the policy would stop.
_PROVIDER_SCRIPT = """
const provider = document.getElementById("provider"), start = new URL(provider.dataset.start, location);
start.searchParams.set("home", new URL("..", start));
provider.addEventListener("click", () => location.assign(start));
"""
# Under no-referrer, a browser would post a form with the origin "null".
_FOR_FORMS = '<meta name="referrer" content="same-origin">'


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_OWN_POLICY = (
    f"{POLICY}; style-src {_source(_STYLE)}; script-src {_source(_SIGN_IN_SCRIPT)} {_source(_PROVIDER_SCRIPT)}"
)


def page(title: str, body: str, status: int = 200, head: str = "") -> HTMLResponse:
    html = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · Nightrun</title><link rel="icon" href="data:,"><style>{_STYLE}</style>{head}</head>
<body>{body}</body></html>"""
    return HTMLResponse(html, status, {"Content-Security-Policy": _OWN_POLICY})


def root_of(request: Request) -> str:
    """Relative, so that it holds behind a proxy."""
    return "../" * str(request.scope["path"]).count("/", 1)


def _provider_button(start: str, label: str) -> str:
    button = f'<button type="button" id="provider" data-start="{escape(start)}">{label}</button>'
    return f"<p>{button}</p><script>{_PROVIDER_SCRIPT}</script>"


def sign_in_page(request: Request, problem: str = "", status: int = 401) -> HTMLResponse:
    root, has_provider = root_of(request), request.app.state.backend.provider is not None
    body = f"""<main class="narrow"><h1>Sign in to Nightrun</h1>
{f'<p role="alert">{escape(problem)}</p>' if problem else ""}
{_provider_button(f"{root}signin/provider", "Use single sign-on") if has_provider else ""}
<p>{"Or run" if has_provider else "Run"} <code>nightrun console</code> and open the link that it prints,
or paste a token.</p>
<form method="post" action="{root}signin"><label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="off" required autofocus><button>Sign in</button></form>
<p>Signed in already? <a href="{root}console/">Open the console</a>.</p></main>
<script>{_SIGN_IN_SCRIPT}</script>"""
    response = page("Sign in", body, status, _FOR_FORMS)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def signed_in_page(console: str) -> HTMLResponse:
    body = f'<main class="narrow"><p>Signed in. <a href="{escape(console)}">Open the console</a>.</p></main>'
    return page("Signed in", body, head=f'<meta http-equiv="refresh" content="0; url={escape(console)}">')


def terminal_page(code: str) -> HTMLResponse:
    body = f"""<main class="narrow"><h1>Sign in a terminal</h1>
<p>First say who you are.</p>{_provider_button(f"provider?terminal={code}", "Use single sign-on")}</main>"""
    return page("Sign in a terminal", body)


def approval_page(name: str, code: str, approval: str) -> HTMLResponse:
    body = f"""<main class="narrow"><h1>Sign in a terminal</h1>
<p>The terminal that shows this code will act as <strong>{escape(name)}</strong>.</p><p class="code">{escape(code)}</p>
<p>Approve only if you have just run <code>nightrun login</code> yourself. If somebody sent you the link, close this
page.</p><form method="post" action="terminal"><input type="hidden" name="approval" value="{escape(approval)}">
<button>Approve</button></form></main>"""
    return page("Sign in a terminal", body, head=_FOR_FORMS)


def notice_page(title: str, text: str) -> HTMLResponse:
    return page(title, f'<main class="narrow"><h1>{escape(title)}</h1><p>{escape(text)}</p></main>')
