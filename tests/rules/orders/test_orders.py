"""Orders on their way through chains."""

from textwrap import indent

from nightrun import topics
from nightrun.messages.services import FilesFound
from nightrun.model.chain import FileSource


def chain(batch, steps, more="", keys="", **jobs):
    lines = [f"  {name}: {{command: work, {own}}}" for name, own in ({"a": "", "b": "", "c": ""} | jobs).items()]
    text = "jobs:\n" + "\n".join(lines) + f"\nchains:\n  flow:\n{indent(keys, '    ')}\n    steps: {steps}\n{more}"
    batch.define(text)


def results(batch):
    return [(order.id, order.status) for order in batch.world.ended_orders]


def under_way(batch):
    return [f"{order.id} {order.status} {order.step}" for order in batch.world.night.orders.values()]


STRAIGHT = "{one: {job: a}, two: {job: b}}"


def test_an_order_takes_the_steps_in_turn(batch):
    chain(batch, "{z: {job: a}, y: {job: b, delay: 5m}, x: {job: c}}")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert [batch.starts(job) for job in "abc"] == [["01:00"], ["01:06"], ["01:07"]]
    assert results(batch) == [("o", "SUCCESS")]


def test_a_failure_with_no_error_step_ends_the_order(batch):
    chain(batch, STRAIGHT)
    batch.behave("a", "1m 1")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert (batch.starts("b"), results(batch)) == ([], [("o", "FAILURE")])


def test_an_error_handler_that_succeeds_does_not_make_the_order_a_success(batch):
    chain(batch, "{one: {job: a, next: end, error: page}, page: {job: b}, end: {}}")
    batch.behave("a", "1m 1")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert (batch.starts("b"), results(batch)) == (["01:01"], [("o", "FAILURE")])


def test_a_step_that_succeeds_on_a_second_visit_has_not_failed(batch):
    chain(batch, "{one: {job: a, next: end, error: mend}, mend: {job: b, next: one}, end: {}}")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert (batch.starts("a"), results(batch)) == (["01:00", "01:02"], [("o", "SUCCESS")])


def test_an_exit_code_chooses_the_next_step(batch):
    chain(batch, "{one: {job: a, routes: [{exit_codes: 3-4, to: three}]}, two: {job: b}, three: {job: c}}")
    batch.behave("a", "1m 4")
    batch.at("01:00", "order flow")
    batch.at("02:00")
    assert (batch.starts("b"), batch.starts("c")) == ([], ["01:01"])


def test_a_job_serves_as_many_orders_at_once_as_it_has_tasks(batch):
    chain(batch, STRAIGHT, a="tasks: 2")
    batch.at("01:00", "order flow", "order flow", "order flow")
    assert batch.status("a") == "RUNNING"
    assert "a is RUNNING. A hold only keeps a job from starting, so let the run end" in batch.refusal("hold a")
    assert any("orders wait for a" in reason for reason in batch.why("a"))
    batch.at("02:00")
    assert batch.starts("a") == ["01:00", "01:00", "01:01"]
    assert batch.starts("b") == ["01:01", "01:02", "01:03"]
    assert batch.status("a", "b") == "SUCCESS SUCCESS"


def test_each_failure_among_several_runs_is_notified(batch):
    chain(batch, STRAIGHT, a="tasks: 2, stop_on_error: true")
    batch.behave("a", "1m 1", "5m 1")
    batch.at("01:00", "order flow", "order flow")
    batch.at("02:00")
    assert batch.notices("a") == ["01:01 ERROR failed", "01:05 ERROR failed"]


def test_kill_ends_all_the_runs_of_a_job(batch):
    chain(batch, STRAIGHT, a="tasks: 2")
    batch.at("01:00", "order flow", "order flow", "kill a")
    assert (batch.ends("a"), under_way(batch)) == (["01:00", "01:00"], [])


def test_waiting_orders_go_by_priority(batch):
    chain(batch, "{one: {job: a}}")
    batch.at("01:00", "order flow --id first", "order flow --id usual", "order flow --id urgent --priority 90")
    batch.at("02:00")
    assert [name for name, _ in results(batch)] == ["first", "urgent", "usual"]


def test_max_orders_keeps_further_orders_outside(batch):
    chain(batch, STRAIGHT, keys="max_orders: 1")
    batch.at("01:00", "order flow", "order flow")
    batch.at("02:00")
    assert batch.starts("a") == ["01:00", "01:02"]


def test_an_id_is_in_a_chain_only_once_at_a_time(batch):
    chain(batch, STRAIGHT)
    batch.at("01:00", "order flow --id o")
    assert "already, at step one" in batch.refusal("order flow --id o")
    batch.at("02:00", "order flow --id o")


def test_stop_on_error_holds_the_job_and_later_orders_wait(batch):
    chain(batch, STRAIGHT, a="stop_on_error: true")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "order flow --id first", "order flow --id second")
    batch.at("02:00")
    assert (batch.status("a"), under_way(batch)) == ("ON_HOLD", ["second WAITING one"])
    batch.at("03:00", "off-hold a")
    assert batch.starts("a") == ["01:00", "03:00"]


def test_dependants_see_the_failure_that_stops_a_job(batch):
    batch.jobs(a="stop_on_error: true", handler="condition: f(a)")
    batch.behave("a", "1m 1")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert (batch.status("a"), batch.starts("handler")) == ("ON_HOLD", ["01:01"])


def test_orders_pass_an_iced_job(batch):
    chain(batch, STRAIGHT)
    batch.at("01:00", "ice a", "order flow")
    assert (batch.starts("a"), batch.starts("b")) == ([], ["01:00"])


def test_an_order_that_circles_without_a_process_is_suspended(batch):
    chain(batch, "{one: {job: a, next: one}}")
    batch.at("01:00", "ice a", "order flow --id o")
    assert under_way(batch) == ["o SUSPENDED one"]


def test_a_setback_lets_other_orders_pass_and_gives_up_at_its_limit(batch):
    steps = "{one: {job: a, on_error: setback, next: end, error: two}, two: {job: b}, end: {}}"
    chain(batch, steps, a="stop_on_error: true, setback: {tries: 3, delays: {1: 10m, 2: 1h}}")
    batch.behave("a", "1m 1", "1m", "1m 1")
    batch.at("01:00", "order flow --id first", "order flow --id second")
    batch.at("04:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00", "01:01", "01:11", "02:12"], ["02:13"])
    assert batch.notices("a") == ["02:13 ERROR failed"]


def test_a_step_can_suspend_its_order_until_an_operator_resumes_it(batch):
    chain(batch, "{one: {job: a, on_error: suspend}, two: {job: b}}")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert under_way(batch) == ["o SUSPENDED one"]
    batch.at("03:00", "resume-order flow o")
    batch.at("04:00")
    assert (batch.starts("b"), results(batch)) == (["03:01"], [("o", "SUCCESS")])


def test_suspending_lets_the_running_step_end_and_resuming_can_skip(batch):
    chain(batch, "{one: {job: a}, two: {job: b}, three: {job: c}}")
    batch.at("01:00", "order flow --id o", "suspend-order flow o")
    batch.at("02:00")
    assert under_way(batch) == ["o SUSPENDED two"]
    assert "did you mean three" in batch.refusal("resume-order flow o --step tree")
    batch.do("resume-order flow o --step three")
    assert (batch.starts("b"), batch.starts("c")) == ([], ["02:00"])


def test_an_order_whose_run_waits_for_a_slot_is_taken_out_of_line(batch):
    chain(batch, STRAIGHT, more="agents: {localhost: {slots: 1}}")
    batch.at("01:00", "start c", "order flow --id o", "suspend-order flow o")
    batch.at("02:00", "resume-order flow o")
    assert batch.starts("a") == ["02:00"]


def test_a_canceled_order_takes_no_further_step(batch):
    chain(batch, "{one: {job: a, error: two}, two: {job: b}}")
    batch.at("01:00", "order flow --id runs", "order flow --id waits", "cancel-order flow waits")
    batch.do("cancel-order flow runs --kill")
    batch.at("02:00")
    assert (batch.ends("a"), batch.starts("b")) == (["01:00"], [])
    assert results(batch) == [("waits", "CANCELED"), ("runs", "CANCELED")]


def test_a_standing_order_is_sent_on_schedule_and_skipped_while_it_is_under_way(batch):
    chain(batch, STRAIGHT, more="orders: {'flow,nightly': {schedule: {cron: '0 1-3 * * *'}}}")
    batch.behave("a", "90m")
    batch.at("04:00")
    assert batch.starts("a") == ["01:00", "03:00"]
    assert batch.notices("flow,nightly") == ["02:00 WARNING skipped"]


def test_an_order_waits_for_a_job_that_is_not_defined_yet(batch):
    chain(batch, "{one: {job: late}}")
    batch.at("01:00", "order flow")
    batch.at("02:00")
    batch.jobs(late="")
    assert batch.starts("late") == ["02:00"]


def test_an_order_keeps_its_step_through_an_edit_and_its_chain_cannot_go(batch):
    chain(batch, STRAIGHT)
    batch.at("01:00", "hold a", "order flow")
    assert "is unfinished" in batch.refusal(f"apply {batch.write('jobs: {a: {command: work}}')} --prune")
    chain(batch, "{one: {job: c}}")
    assert batch.starts("c") == ["01:00"]


def test_a_parameter_cannot_choose_the_code_that_runs(batch):
    chain(batch, STRAIGHT)
    assert "cannot set LD_PRELOAD" in batch.refusal("order flow --param LD_PRELOAD=/tmp/x.so")


def found(batch, **files):
    listing = {f"/in/{name}": version for name, version in files.items()}
    batch.world.tell(topics.DEPENDENCIES, FilesFound(chain="flow", source=FileSource(folder="/in"), files=listing))


def test_a_file_makes_one_order_until_it_has_been_gone(batch):
    chain(batch, "{one: {job: a}}", keys="files: [{folder: /in}]")
    for when, files in [("01:00", {"x": "1"}), ("02:00", {"x": "2"}), ("03:00", {}), ("04:00", {"x": "2"})]:
        batch.at(when)
        found(batch, **files)
    assert batch.starts("a") == ["01:00", "04:00"]


def test_a_file_that_replaces_one_that_a_step_took_is_new(batch):
    chain(batch, "{one: {job: a, takes_file: true}}", keys="files: [{folder: /in}]")
    for when, version in [("01:00", "1"), ("02:00", "1"), ("03:00", "2")]:
        batch.at(when)
        found(batch, x=version)
    assert batch.starts("a") == ["01:00", "03:00"]


def test_a_file_that_vanishes_before_the_first_step_cancels_its_order(batch):
    chain(batch, "{one: {job: a}}", keys="files: [{folder: /in}]")
    found(batch, x="1", y="1")
    found(batch)
    batch.at("01:00")
    assert results(batch) == [("/in/y", "CANCELED"), ("/in/x", "SUCCESS")]


def test_a_file_that_is_replaced_while_it_is_being_taken_gets_the_next_order(batch):
    chain(batch, "{one: {job: a, takes_file: true}}", keys="files: [{folder: /in}]")
    batch.at("01:00")
    found(batch, x="1")
    found(batch, x="2")
    batch.at("02:00")
    assert batch.starts("a") == ["01:00", "01:01"]


def test_a_file_that_goes_and_returns_while_its_order_runs_gets_the_next_order(batch):
    chain(batch, "{one: {job: a}}", keys="files: [{folder: /in}]")
    batch.at("01:00")
    for files in ({"x": "1"}, {}, {"x": "2"}):
        found(batch, **files)
    batch.at("02:00")
    assert batch.starts("a") == ["01:00", "01:01"]


def test_stop_on_error_keeps_back_a_run_that_was_waiting_for_the_failed_one_s_lock(batch):
    chain(batch, "{one: {job: a}}", more="locks: {db: {}}", a="tasks: 2, stop_on_error: true, locks: [db]")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "order flow", "order flow")
    batch.at("02:00", "off-hold a")
    assert batch.starts("a") == ["01:00", "02:00"]
