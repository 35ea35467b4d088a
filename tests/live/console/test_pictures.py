"""What the console's graph and timeline are drawn from."""

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import until


def test_a_graph_keeps_its_shape_until_the_definitions_change(nightrun: Installation, jobs: Jobs) -> None:
    jobs.apply("jobs: {@box: {type: box}, @first: {box: @box, command: exit 0}}")
    before = nightrun.get("graph", job=jobs.box)
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.box, "SUCCESS")
    after = nightrun.get("graph", job=jobs.box)
    assert after["graph"] == before["graph"]
    assert after["statuses"] == {jobs.box: "SUCCESS", jobs.first: "SUCCESS"}

    jobs.apply("jobs: {@second: {box: @box, command: exit 0, condition: f(@first)}}", "more.yaml")
    [edge] = nightrun.get("graph", job=jobs.box)["graph"]["edges"]
    assert (edge["source"], edge["target"], edge["label"]) == (jobs.first, jobs.second, "f")
    [choice] = nightrun.get("graphs", search=jobs.box)["choices"]
    assert (choice["kind"], choice["members"]) == ("box", 2)


def test_a_chain_shows_where_its_orders_stand(nightrun: Installation, jobs: Jobs) -> None:
    jobs.apply("jobs: {@work: {command: exit 0}}\nchains: {@flow: {hold_on_run: true, steps: {one: {job: @work}}}}")
    nightrun.do("order", chain=jobs.flow, order="a")
    assert nightrun.get("graph", chain=jobs.flow)["orders_at"] == {"one": 1}
    nightrun.do("cancel-order", chain=jobs.flow, order="a")


def test_the_timeline_has_a_run_with_the_deadline_that_it_met(nightrun: Installation, jobs: Jobs) -> None:
    jobs.apply("jobs: {@once: {command: exit 0, monitor: true, schedule: {once: true}, warn: {must_complete: 1h}}}")
    nightrun.wait(jobs.once, "SUCCESS")
    timeline = nightrun.get("timeline", search=jobs.once)
    assert timeline["monitored"] == timeline["lanes"]
    [lane] = timeline["lanes"]
    [run], [deadline] = lane["runs"], lane["deadlines"]
    assert (run["status"], deadline["kind"], deadline["met"]) == ("SUCCESS", "must_complete", run["end"])


def test_a_deadline_is_met_by_a_result_that_is_set_and_called_off_by_ice(nightrun: Installation, jobs: Jobs) -> None:
    late = "{command: exit 0, condition: s(@never), schedule: {once: true}, warn: {must_complete: 1h}}"
    jobs.apply(f"jobs: {{@never: {{command: exit 0}}, @marked: {late}, @iced: {late}}}")

    def met(job):
        [lane] = nightrun.get("timeline", search=job)["lanes"]
        return [deadline["met"] is not None for deadline in lane["deadlines"]]

    until(lambda: met(jobs.marked) == met(jobs.iced) == [False])
    nightrun.do("set-status", job=jobs.marked, status="SUCCESS")
    nightrun.do("ice", job=jobs.iced)
    assert (met(jobs.marked), met(jobs.iced)) == ([True], [])


def test_a_member_s_coming_deadline_is_in_its_box_s_zone(nightrun: Installation, jobs: Jobs) -> None:
    member = "box: @box, command: exit 0, schedule: {cron: '0 10 29 2 *'}, warn: {must_start: {'10:00': 30m}}"
    jobs.apply(f"jobs: {{@box: {{type: box, zone: Asia/Kolkata}}, @member: {{{member}}}}}")
    _, lane = nightrun.get("timeline", search=jobs.member)["lanes"]
    assert [deadline["at"][10:] for deadline in lane["deadlines"]] == ["T05:00:00Z"]
