import json

from click.testing import CliRunner

from nightrun_cli.commands.definitions.files import check

ESTATE = """
insert_machine: pool type: v machine: one machine: two
insert_job: fine machine: pool owner: bob@host condition: v(GO) = "1" & s(far^PRD)
command: sendevent -E SET_GLOBAL -G A=$$DAY; sendevent -J x -E FORCE_STARTJOB
date_conditions: 1 run_calendar: days
insert_job: box job_type: b
insert_job: query job_type: SQL box_name: box machine: one
insert_job: after_box command: x condition: s(box)
insert_job: further command: x condition: d(after_box)
insert_job: cleanup command: x condition: f(query)
insert_job: either command: x condition: s(query) | s(cleanup)
insert_job: faulty job_type: b n_retrys: many
insert_job: member command: x box_name: faulty
insert_job: orphan command: x condition: s(elsewhere)
"""


def checked(tmp_path, text, *options):
    (path := tmp_path / "estate.jil").write_text(text)
    return CliRunner().invoke(check, [str(path), *options]).stdout


def test_check_says_what_is_needed_and_what_can_run(tmp_path):
    ready = json.loads(checked(tmp_path, ESTATE, "--json"))["readiness"]
    assert {kind: [need["name"] for need in needs] for kind, needs in ready.pop("needs").items()} == {
        "agents": ["localhost", "one", "two"],
        "owners": ["bob"],
        "globals": ["DAY", "GO"],
        "calendars": ["days"],
        "instances": ["PRD"],
        "grants": ["force-start", "set"],
        "jobs": ["elsewhere"],
    }
    last = checked(tmp_path, ESTATE.replace(" & s(far^PRD)", "")).splitlines()[-1]
    assert last == "4 of 10 jobs can run (40%): 1 faulty, 1 unsupported, 4 behind a job that cannot run"


def test_the_text_is_short_however_much_is_needed(tmp_path):
    text = checked(tmp_path, "".join(f"insert_job: j{n} command: x machine: m{n}\n" for n in range(50)))
    assert text.splitlines()[-2].endswith("(1 job) and 40 more: see --json")
