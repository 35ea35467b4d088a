"""What the cores may still hold once a night is quiet. For the wild jobs, only they can say what is left to do."""

from nightrun.model.status import RUNNING, Status
from nightrun_dependencies.rules.boxes.moves import boxes_that_keep
from nightrun_dependencies.rules.jobs.obstacles import obstacles
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Stage
from nightrun_locks.rules.state import LocksState


def check_leftovers(night: Night, ledger: LocksState) -> None:
    assert not night.requests, "a request is still open"
    assert not night.bookings, "a booked start was never judged"
    assert all(item.whole in night.runs for item in night.items.values()), "an item has outlived its list"
    for claim in ledger.claims.values():
        is_open = claim.run in night.runs and night.runs[claim.run].stage is Stage.OPEN
        assert is_open, f"{claim.job} still has a claim"
    assert all(opening.closes for opening in ledger.openings.values()), "an open window counts as closed"
    for run in night.runs.values():
        if run.stage is Stage.OPEN:
            has_own_rule = run.definition.box_success or run.definition.box_failure
            assert night.boxes.members[run.job].open or has_own_rule, f"box {run.job} is open for nothing"
        else:
            awaits_operator = night.jobs[run.job].held or run.status is Status.OVERDUE
            assert run.stage is Stage.PARKED and awaits_operator, f"run {run.id} is stranded"
    for order in night.orders.values():
        assert not order.wait, f"order {order.id} of {order.chain} still {order.wait.text}"
        if order.awaits:
            is_taken = night.jobs[order.awaits].held or night.unfinished_run(order.awaits)
            assert is_taken, f"an order waits for {order.awaits}, which is free"
        else:
            assert order.suspended or order.run in night.runs or len(night.orders.inside["flow"]) == 2, (
                "an order is stranded"
            )
    for backfill in night.backfills.values():
        assert backfill.run in night.runs or backfill.message, f"backfill {backfill.id} is stranded"
    for name, job in night.jobs.items():
        assert job.status is job.shown_status()
        assert job.phase not in RUNNING or night.unfinished_run(name), f"{name} is running without a run"
        assert not job.owed_by or night.unfinished_run(name), f"{name} is owed a turn for nothing"
        assert not job.ordinary or night.unfinished_run(job.ordinary.scope), f"{name} shows an earlier date's status"
        if name in night.boxes.moving and not job.ordinary:
            to = night.definitions[name].move.to
            is_in_the_way = to and name in night.boxes.around(to)
            assert is_in_the_way or boxes_that_keep(night, name, for_a_rerun=True), f"{name} never moves"
        if job.phase is Status.ACTIVATED:
            assert night.boxes.is_live(night.job(name).box), f"{name} waits for no box"
            assert next(obstacles(night, name), None), f"{name} is ready, but did not start"
