"""Stands in for Slack, Teams and PagerDuty, and refuses what their documentation says that they refuse."""

import json
import re
import time
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from channels.servers import HOST

KEY = "0123456789abcdef0123456789abcdef"
_PER_SECOND = {"slack": 1, "teams": 4, "pagerduty": 2}


def nodes(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(inner)


def _units(text):
    return len(text.encode("utf-16-le")) // 2


class ThirdParties:
    """The first part of a URL's path names the service. `hook` takes anything."""

    def __init__(self, has_rates):
        self.url, self.has_rates = "", has_rates
        self.taken, self.headers, self.refused = [], [], []
        self.answers = []
        """Each is given once, in place of the service's own. None lets one request through."""
        self.open = {}
        self._last = {}

    def forget(self):
        self.taken, self._last = [], {}

    def answer(self, path, headers, body):
        service = path.split("/")[1]
        if self.answers and (answer := self.answers.pop(0)):
            return answer
        now, last = time.monotonic(), self._last.get(path, -9)
        self._last[path] = now
        if self.has_rates and now - last < 1 / _PER_SECOND.get(service, 1000):
            answer = (429, "rate_limited", {"Retry-After": "1"})
        else:
            answer = (200, "") if service == "hook" else getattr(self, service)(body, json.loads(body))
        (self.taken if answer[0] < 300 else self.refused).append(body)
        self.headers.append(headers)
        return answer

    def slack(self, _body, message):
        blocks = message.get("blocks", [])
        if not (message.get("text") or blocks):
            return 400, "no_text"
        for block in blocks:
            most = 150 if block["type"] == "header" else 3000
            texts = [node for node in nodes(block) if node["type"] in ("plain_text", "mrkdwn")]
            if len(blocks) > 50 or not all(0 < _units(node["text"]) <= most for node in texts):
                return 400, "invalid_blocks"
        return 200, "ok"

    def teams(self, body, message):
        kinds = {(each["contentType"], each["content"]["type"]) for each in message.get("attachments", [])}
        if message.get("type") != "message" or kinds != {("application/vnd.microsoft.card.adaptive", "AdaptiveCard")}:
            return 400, '{"error": {"code": "TriggerInputSchemaMismatch"}}'
        return (413, "") if 2 * _units(body.decode()) > 28_000 else (202, "")

    def pagerduty(self, body, event):
        if event.get("routing_key") != KEY:
            return 400, "Invalid routing key"
        key, payload = event.get("dedup_key", ""), event.get("payload", {})
        if len(body) > 512_000 or not 0 < len(key) <= 255:
            return 400, '{"status": "invalid event"}'
        if event["event_action"] == "resolve":
            self.open.pop(key, None)
            return 202, '{"status": "success"}'
        is_sound = (
            event["event_action"] == "trigger"
            and 0 < _units(payload["summary"]) <= 1024
            and payload["source"]
            and payload["severity"] in ("critical", "error", "warning", "info")
            and datetime.fromisoformat(payload["timestamp"]).tzinfo
            and all(re.fullmatch(r"https?://\S+", link["href"]) for link in event["links"])
        )
        if not is_sound:
            return 400, '{"status": "invalid event"}'
        self.open.setdefault(key, payload["summary"])
        return 202, '{"status": "success"}'


@contextmanager
def third_parties(*, has_rates=False):
    parties = ThirdParties(has_rates)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, text, *more = parties.answer(self.path, self.headers, body)
            self.send_response(status)
            for name, value in {"Content-Length": len(text), **(more[0] if more else {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer((HOST, 0), Handler) as server:
        parties.url = f"http://{HOST}:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield parties
        finally:
            server.shutdown()
