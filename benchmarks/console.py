"""How long each page of the console takes to load in a new tab, with 10,000 jobs and a million past runs."""

import argparse
import shutil
import statistics
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from estates.console import box_name, calendar_name, job_name, set_up
from harness.installation import fresh_home, nightrun

LOADS = 5
SLOTS = 1000
"""With few, the forecast would rightly put every deadline at risk."""
DESKTOP, PHONE, PAPER = 1440, 390, 720
"""Widths in pixels. The last is that of A4 between its margins."""
_JOB = "a[href*='job?name=']"
PAGES = {
    "tonight": ("tonight", _JOB),
    "filtered": ("tonight?application=treasury_07&job_group=checks&box=BATCH_0", _JOB),
    "deadlines": ("deadlines", _JOB),
    "job": (f"job?name={job_name(7, 1)}", "tbody tr"),
    "box": (f"job?name={box_name(7)}", "tbody tr"),
    "graph": (f"graph?job={box_name(7)}", "[data-job]"),
    "timeline": ("timeline", _JOB),
    "capacity": ("capacity", "table"),
    "notifications": ("notifications", ".card"),
    "report": ("report", ".card"),
    "audit": ("audit", "table"),
    "results": (f"grid?box={box_name(7)}", "a.result"),
    "globals": ("globals", _JOB),
    "calendars": ("calendars", _JOB),
    "calendar": (f"calendars?name={calendar_name(12)}", ".months"),
}
"""Each with its place, and what shows that its content is there."""

_SHOWN = """async (selector) => {
    while (!document.querySelector(`main ${selector}`)) {
        if (performance.now() > 20000) throw new Error(`${selector} did not appear`);
        await new Promise((done) => setTimeout(done, 10));
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""


def load(page: Page, url: str, selector: str) -> float:
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    return float(page.evaluate(_SHOWN, selector)) / 1000


def take_pictures(page: Page, url: str, selector: str, stem: Path) -> None:
    """The one for print is taken with the dark theme on, which paper must not show."""
    for look, width in {"desktop": DESKTOP, "phone": PHONE, "dark": DESKTOP, "print": PAPER}.items():
        page.set_viewport_size({"width": width, "height": 1200})
        page.emulate_media(color_scheme="dark" if look in ("dark", "print") else "light")
        load(page, url, selector)
        page.wait_for_function("() => !document.body.textContent.includes('Loading…')")
        page.emulate_media(media="print" if look == "print" else "screen")
        page.screenshot(path=f"{stem}-{look}.png")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            print(f"{stem.name} is wider than the {look} view")
        page.emulate_media(media="screen")
    page.set_viewport_size({"width": DESKTOP, "height": 1200})


def measure(link: str, pictures: Path | None) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": DESKTOP, "height": 1200})
        page.goto(link)
        page.wait_for_selector(f"main {_JOB}")
        for name, (place, selector) in PAGES.items():
            url = f"{link.partition('/signin')[0]}/console/#/{place}"
            times = [load(page, url, selector) for _ in range(LOADS)]
            print(f"{name:<15} median {statistics.median(times):.2f} s   slowest {max(times):.2f} s", flush=True)
            if pictures:
                take_pictures(page, url, selector, pictures / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pictures", type=Path, metavar="FOLDER", help="save each page: desktop, phone, dark and print"
    )
    pictures = parser.parse_args().pictures
    with fresh_home(SLOTS) as home:
        set_up(home)
        measure(nightrun(home, "console").strip(), pictures)


if __name__ == "__main__":
    main()
