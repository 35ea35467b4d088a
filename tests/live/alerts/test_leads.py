"""An alert links to its run and its runbook, and carries the end of the error output."""

import json
import time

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


def test_a_silent_agent_costs_an_alert_only_its_output(nightrun, jobs):
    """The first alert holds the channel at the gate, so the second is sent once its agent has gone."""
    name = jobs.far
    estate = f"""
jobs: {{@load: {{command: 'echo oops >&2; exit 1', agent: {name}}}}}
channels: {{@desk: {{command: {{run: 'echo "[$NIGHTRUN_ERROR_OUTPUT]" >> marks; @GATE'}}, timeout: 5m}}}}
notify: [{{when: "job = '@load' AND type = 'ERROR'", to: [@desk]}}]
"""
    with nightrun.agent(name):
        nightrun.cli("apply", jobs.write(estate))
        nightrun.do("start", jobs.load)
        assert until(jobs.ran) == ["[oops]"]
        run = nightrun.do("start", jobs.load)["run"]
        until(lambda: nightrun.get("notifications", selector=f"run = {run}"))
    jobs.open_gate()
    began = time.monotonic()
    assert until(jobs.ran, lambda said: len(said) == 2) == ["[oops]", "[]"]
    assert time.monotonic() - began < 8
    nightrun.cli("apply", jobs.write("jobs: {@load: {command: exit 0}}"), "--prune")
