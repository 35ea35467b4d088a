"""An alert links to its run and its runbook, and carries the end of the error output."""

import json

from channels.servers import HOST, smtp_server
from live.waiting import until

RUNBOOK = "https://wiki.example.org/eod"
ESTATE = f"""
jobs:
  @box: {{type: box, runbook: "{RUNBOOK}"}}
  @load:
    box: @box
    command: 'seq 5000 >&2; printf "\\033[31mno login with %s\\033[0m\\n" "$WORD" >&2; exit 1'
    secrets: {{WORD: {{file: @DIR/word}}}}
channels:
  @mail: {{email: {{to: desk, smtp: "SMTP_URL"}}}}
  @full: {{log: {{path: full}}}}
  @bare: {{log: {{path: bare}}, output: false}}
notify:
  - {{when: "job = '@load'", to: [@mail, @full, @bare]}}
"""


def test_an_alert_has_links_and_masked_output_unless_the_channel_refuses_it(nightrun, jobs):
    (jobs.folder / "word").write_text("open-sesame-42")
    with smtp_server() as box:
        path = jobs.write(ESTATE.replace("SMTP_URL", f"smtp://{HOST}:{box.port}"))
        nightrun.cli("apply", path)
        run = nightrun.do("force-start", jobs.load)["run"]
        [mail] = until(lambda: box.mails)
    until(lambda: sum(row["delivered"] for row in nightrun.get("channels") if jobs[""] in row["channel"]) == 3)
    nightrun.cli("apply", jobs.write("jobs: {@load: {command: exit 0}}"), "--prune")

    full, bare = (json.loads((jobs.folder / name).read_text()) for name in ("full", "bare"))
    url = f"{nightrun.connection['url']}/console/#/job?name={jobs.load}&run={run}"
    assert (full["url"], full["runbook"]) == (url, RUNBOOK)
    *numbers, last = full.pop("output").splitlines()
    assert numbers == [str(number) for number in range(4982, 5001)]
    assert last.rstrip("*") == "no login with "
    assert bare == full
    assert {f"Console: {url}", f"Runbook: {RUNBOOK}", f"> {last}"} <= set(mail.get_content().splitlines())
    assert not nightrun.sql("SELECT FROM notifier.deliveries d WHERE d::text LIKE '%no login with%'")
