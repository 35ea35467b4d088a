"""The forecast of a real installation."""

from datetime import UTC, datetime, timedelta


def test_a_forecast_uses_past_durations_and_changes_nothing(nightrun, jobs):
    jobs.apply("jobs: {'@first': {command: 'true'}, '@second': {command: 'true', condition: 's(@first)'}}")
    nightrun.do("hold", jobs.second)
    nightrun.cli("start", jobs.first, "--wait")
    nightrun.do("off-hold", jobs.second, no_start=True)
    at = (datetime.now(UTC) + timedelta(minutes=20)).replace(microsecond=0)
    nightrun.cli("start", jobs.first, "--at", at.isoformat())

    rows = {row["job"]: row for row in nightrun.json("forecast", "--until", "30m")}

    first, second = rows[jobs.first], rows[jobs.second]
    assert datetime.fromisoformat(first["start"]) == at
    assert (first["end"], first["guessed"], second["guessed"]) == (second["start"], False, True)
    assert nightrun.status(jobs.first) == "SUCCESS"
    nightrun.do("cancel", jobs.first)
