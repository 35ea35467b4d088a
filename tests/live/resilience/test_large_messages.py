"""No message is too large for the night to go on."""

from live.waiting import until


def name_globals(nightrun, jobs, count):
    """Defines `large`, which counts the bytes of that many globals, and `small`."""
    names = [f"{jobs.G}{number}".upper() for number in range(count)]
    for name in names:
        nightrun.do("set", name=name, value="x" * 99_000)
    counting = "printf %s " + " ".join(f"$${name}" for name in names) + " | wc -c"
    nightrun.cli("apply", jobs.write(f"jobs:\n  @large:\n    command: {counting}\n  @small:\n    command: exit 0\n"))
    return names


def post_huge_resume(nightrun, token, **options):
    command = {"command": "resume", "skip": ["x" * 999] * 9000}
    return nightrun.http.post("commands", json=command, headers={"Authorization": f"Bearer {token}"}, **options)


def test_globals_are_carried_up_to_their_limit_and_fail_one_run_beyond_it(nightrun, jobs):
    names = name_globals(nightrun, jobs, 86)
    nightrun.do("start", jobs.large)
    nightrun.do("start", jobs.small)
    nightrun.wait(jobs.large, "FAILURE")
    nightrun.wait(jobs.small, "SUCCESS")
    assert "8,514,000 bytes" in nightrun.topics.wait("nightrun.notifications", job=jobs.large)[0].value["message"]

    # As JSON, these take more than one record of any topic may.
    for name in names:
        nightrun.do("set", name=name, value="\x02" * 17_000)
    nightrun.do("start", jobs.large)
    nightrun.wait(jobs.large, "SUCCESS")
    assert int(nightrun.cli("logs", jobs.large)) == 86 * 17_000
    for name in names:
        nightrun.do("unset", name=name)


def test_a_huge_command_is_refused_and_the_next_is_answered(nightrun, jobs):
    jobs.define(caller="echo $NIGHTRUN_TOKEN > @DIR/t; mv @DIR/t @DIR/token; @GATE")
    nightrun.do("start", jobs.caller)
    until((jobs.folder / "token").exists)
    for token in ((jobs.folder / "token").read_text().strip(), nightrun.connection["token"]):
        answer = post_huge_resume(nightrun, token)
        assert answer.json()["accepted"] is False
    operator = {"Authorization": f"Bearer {nightrun.token('operator')}"}
    assert nightrun.http.post("commands", content=b" " * (16 * 2**20 + 1), headers=operator).status_code == 413
    jobs.open_gate()
    nightrun.wait(jobs.caller, "SUCCESS")
    nightrun.do("start", jobs.caller)
