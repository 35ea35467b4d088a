from live.waiting import until


def test_the_reports_show_holders_and_waiters(nightrun, jobs):
    needs = "{command: '@GATE', locks: [@books], queue: @lane, resources: {@tape: 1}}"
    jobs.apply(
        "locks: {@books: {}}\nqueues: {@lane: {limit: 3}}\nresources: {@tape: {units: [@drive]}}\n"
        f"jobs: {{@first: {needs}, @second: {needs}}}"
    )
    nightrun.do("start", jobs.first)
    nightrun.do("start", jobs.second)

    def users(noun, name):
        (row,) = (row for row in nightrun.json(f"{noun}s") if row[noun] == name)
        return [[user["job"] for user in row[key]] for key in ("holders", "waiters")]

    for noun, name in (("lock", jobs.books), ("queue", jobs.lane), ("resource", jobs.tape)):
        until(lambda noun=noun, name=name: users(noun, name) == [[jobs.first], [jobs.second]])
    for report in ("locks", "queues", "resources", "agents"):
        assert jobs.first in nightrun.cli(report)
    jobs.open_gate()
    nightrun.wait(jobs.second, "SUCCESS")
