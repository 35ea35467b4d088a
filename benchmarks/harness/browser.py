"""Loads the console's pages for `sweep.py`."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, cached_property

from playwright.sync_api import Browser as Chromium
from playwright.sync_api import Page, sync_playwright

_LOADED = """async () => {
    const main = () => document.querySelector("main")?.textContent;
    while (!main() || main().includes("Loading…") || window.unanswered) {
        if (performance.now() > 60000) throw new Error("the page did not load");
        await new Promise((done) => setTimeout(done, 10));
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""
_COUNT_REQUESTS = """{
    const fetched = window.fetch;
    window.unanswered = 0;
    window.fetch = async (...given) => {
        window.unanswered++;
        try { return await fetched(...given); } finally { setTimeout(() => window.unanswered--, 10); }
    };
}"""


_THREAD = ThreadPoolExecutor(1)
"""Playwright keeps an event loop running in its thread, beside which the database's could not run."""


@cache
def _chromium(stack: ExitStack) -> Chromium:
    playwright = sync_playwright().start()
    stack.callback(lambda: _THREAD.submit(playwright.stop).result())
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Browser:
    """It starts at its first page, and signs in with the link."""

    def __init__(self, stack: ExitStack, link: Callable[[], str]) -> None:
        self._stack, self._link = stack, link

    @cached_property
    def _console(self) -> tuple[Page, str]:
        page = _chromium(self._stack).new_page(viewport={"width": 1440, "height": 1200})
        page.add_init_script(_COUNT_REQUESTS)
        page.goto(link := self._link())
        page.wait_for_selector("main#page")
        return page, f"{link.partition('/signin')[0]}/console/#/"

    def load(self, place: str) -> float:
        """Seconds, in a new tab, until every request is answered and no part says that it is loading."""
        return _THREAD.submit(self._load, place).result()

    def _load(self, place: str) -> float:
        page, root = self._console
        page.goto("about:blank")
        page.goto(root + place, wait_until="commit")
        seconds = float(page.evaluate(_LOADED)) / 1000
        page.goto("about:blank")  # Or it would go on polling.
        return seconds
