"""A small OpenID Connect provider, which can be told to misbehave. `make test-keycloak` uses a real one."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_SECRET = "s3cret of: the+client"


class FakeProvider(ThreadingHTTPServer):
    """It signs `person` in without asking."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.person, self.user_info, self.metadata, self.codes = {}, {}, {}, {}
        self.is_down, self.answers = False, threading.Event()
        self.answers.set()
        self.rotate()

    def rotate(self):
        self.key = ECKey.generate_key(auto_kid=True)

    def sign(self, claims):
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if not provider.answers.is_set():
            provider.answers.wait()
        elif provider.is_down:
            self._answer(503, {})
        elif url.path == "/authorize":
            provider.codes[code := secrets.token_hex()] = asked = dict(parse_qsl(url.query))
            self._answer(302, {}, f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")
        elif url.path == "/keys":
            self._answer(200, {"keys": [provider.key.as_dict(private=False)]})
        elif url.path == "/user":
            self._answer(200, {"sub": provider.person["sub"]} | provider.user_info)
        else:
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            paths |= {"userinfo_endpoint": "/user", "issuer": ""}
            self._answer(200, {name: provider.issuer + path for name, path in paths.items()} | provider.metadata)

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        asked = provider.codes.pop(form["code"], {})
        if list(map(unquote, login.split(":"))) != ["nightrun", CLIENT_SECRET]:
            self._answer(401, {"error": "invalid_client"})
        elif (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge.rstrip("="), form["redirect_uri"]):
            self._answer(400, {"error": "invalid_grant"})
        else:
            now = int(time.time())
            claims = {"iss": provider.issuer, "aud": "nightrun", "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
            self._answer(200, {"access_token": "opaque", "id_token": provider.sign(claims | provider.person)})

    def _answer(self, status, body, location=None):
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def fake_provider():
    with FakeProvider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.answers.set()
            provider.shutdown()
