"""How long each page of the console takes to load in a new tab, with 10,000 jobs and 100,000 past runs."""

import json
import shutil
import statistics

from playwright.sync_api import sync_playwright

from history import add_history
from installation import fresh_home, nightrun
from nightrun_infra.home.folder import Home

BOXES, MEMBERS, RUNS, LOADS = 100, 99, 100_000, 5
PAGES = {
    "tonight": "a[href*='job?name=']",
    "job?name=box7_job3": "tbody tr",
    "graph?job=box7": "[data-job]",
    "timeline": "a[href*='job?name=']",
    "capacity": "table",
    "notifications": ".card",
    "report": ".card",
    "audit": "table",
}
"""Each with what shows that its content is there."""

_SHOWN = """async (selector) => {
    while (!document.querySelector(`main ${selector}`)) {
        if (performance.now() > 20000) throw new Error(`${selector} did not appear`);
        await new Promise((done) => setTimeout(done, 10));
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""


def estate() -> dict[str, object]:
    jobs: dict[str, object] = {}
    for box in range(BOXES):
        jobs[f"box{box}"] = {"type": "box", "schedule": {"cron": f"{box % 60} 3 * * *"}}
        for n in range(MEMBERS):
            after = {"condition": f"s(box{box}_job{(n - 1) // 3})"} if n else {}
            jobs[f"box{box}_job{n}"] = {"command": "true", "box": f"box{box}"} | after
    return {"jobs": jobs}


def main() -> None:
    with fresh_home() as home:
        (definitions := home.parent / "estate.json").write_text(json.dumps(estate()))
        nightrun(home, "apply", str(definitions))
        nightrun(home, "force-start", "box0_job98", "--wait")
        add_history(Home(home).config().database_url, "box0_job98", RUNS, apart="50 min")
        link = nightrun(home, "console").strip()
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(link)
            page.wait_for_selector(f"main {PAGES['tonight']}")
            for place, selector in PAGES.items():
                times = []
                for _ in range(LOADS):
                    page.goto("about:blank")
                    page.goto(f"{link.partition('/signin')[0]}/console/#/{place}", wait_until="commit")
                    times.append(page.evaluate(_SHOWN, selector) / 1000)
                print(f"{place:<20} median {statistics.median(times):.2f} s   slowest {max(times):.2f} s")


if __name__ == "__main__":
    main()
