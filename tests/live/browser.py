"""The system's Chromium, headless."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

from live.installation import Installation
from live.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "chromium is not on PATH: `make test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


class Console:
    """A signed-in tab. `faults` has its errors, and its requests to anywhere but the gateway."""

    def __init__(self, browser: Browser, installation: Installation, role: str, token: str | None = None) -> None:
        self.url = installation.connection["url"]
        self.faults: list[str] = []
        self.page = page = browser.new_context().new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.faults.append(f"{line.text} {line.location}"))
        page.on("request", lambda sent: sent.url.startswith(f"{self.url}/") or self.faults.append(sent.url))
        page.goto(installation.sign_in_link(role, token))
        expect(page.locator("#account")).to_contain_text(role)

    def open(self, place: str) -> Page:
        self.page.goto(f"{self.url}/console/#/{place}")
        return self.page

    def press(self, label: str) -> None:
        self.page.get_by_role("button", name=label, exact=True).click()

    def confirm(self) -> None:
        self.press("Confirm")
        expect(self.page.get_by_role("dialog")).to_have_count(0)
