"""What the history leaves unknown, and whether a start depends on it."""

from datetime import datetime, timedelta

from nightrun.model.conditions import GlobalTest, Test, as_text, tests
from nightrun.model.status import Status
from nightrun_dependencies.rules.jobs.conditions import is_guard, is_true
from nightrun_dependencies.rules.state.night import Night
from nightrun_simulator.replay.history import History
from nightrun_simulator.replay.steps import FOR_EVER


class Doubts:
    def __init__(self, night: Night, history: History, tolerance: timedelta) -> None:
        self._night, self._history, self._tolerance = night, history, tolerance
        self.unseen = night.jobs.keys() - {job for job, outline in history.outlines.items() if outline.never_ran}
        """Jobs that still have the status that they had before the history begins."""
        self.lost: dict[str, str] = {}
        """Jobs that may have been held, released or ended at any time, each with the reason."""
        self.hidden: dict[str, str] = {}
        """Jobs that may have had a run that the history does not show."""
        self.idle_until = {job: outline.idle_until for job, outline in history.outlines.items()}
        """Up to when each is known not to have started again."""

    def clear(self, job: str) -> None:
        """The job has a new status, and so have the members that its start has reset."""
        self.lost.pop(job, None)
        for name in (job, *self._night.boxes.contents(job)):
            self.unseen.discard(name)
            self.hidden.pop(name, None)

    def is_about_members_of(self, box: str) -> bool:
        members = list(self._night.boxes.contents(box))
        tested = (test for test in self._night.job(box).all_tests() if self._of_test(test, box))
        return any(name in self.lost or name in self.hidden for name in members) or any(tested)

    def of_absence(self, job: str) -> str | None:
        """Why the job may have started now, although the history has no such start."""
        now = self._night.now
        if now > self.idle_until.get(job, FOR_EVER):
            return f"no report covers this start: autorep shows only the last run of {job}"
        if any(since < now < until for since, until in self._history.gaps):
            return f"no file of the history covers that day, so it does not say whether {job} ran"
        return None

    def of_our_start(self, job: str) -> str | None:
        """Why Nightrun, knowing all, might not have started the job now."""
        night = self._night
        if reason := self._of_job_or_box(job):
            return reason
        if (due := night.jobs[job].due) and due[0] < self._history.begin - self._tolerance <= night.now:
            return f"{job} was due before the history begins, and may have run then"
        condition, unknown = night.triggers.conditions.get(job), self._unknown_tests(job)
        if (
            condition
            and unknown
            and not is_true(night, condition, job, lambda test: False if test in unknown else None)
        ):
            return next(iter(unknown.values()))
        return None

    def of_their_start(self, job: str) -> str | None:
        """Why Nightrun, knowing all, might have started the job now."""
        night, state, definition = self._night, self._night.jobs[job], self._night.job(job)
        if reason := self._of_job_or_box(job):
            return reason
        if definition.on_event:
            return f"the history does not say when the event {definition.on_event} was raised"
        if definition.box and state.phase is not Status.ACTIVATED:
            is_unseen = definition.box in self.unseen and job in self.unseen
            return f"its box {definition.box} may have started before the history begins" if is_unseen else None
        condition, unknown = night.triggers.conditions.get(job), self._unknown_tests(job)
        if condition is None or (definition.schedule and not state.due) or not unknown:
            return None
        if not is_true(night, condition, job, lambda test: test in unknown or None):
            return None
        if definition.box or definition.schedule or night.now <= self._history.begin + self._tolerance:
            return next(iter(unknown.values()))
        # An old status starts nothing by itself: something must have changed.
        for test in tests(condition):
            if self._may_have_changed(test) if test in unknown else not is_guard(test) and is_true(night, test, job):
                return unknown.get(test) or next(iter(unknown.values()))
        return None

    def _of_job_or_box(self, job: str) -> str | None:
        boxes = self._night.boxes
        idle = (self.lost.get(box) or self.hidden.get(box) for box in boxes.around(job) if not boxes.is_running(box))
        return self.lost.get(job) or next(filter(None, idle), None)

    def _of_status(self, job: str) -> str | None:
        return self.hidden.get(job) or self._of_job_or_box(job)

    def _unknown_tests(self, job: str) -> dict[Test, str]:
        condition = self._night.triggers.conditions.get(job)
        reasons = {test: self._of_test(test, job) for test in (tests(condition) if condition else ())}
        return {test: f"{job} needs {as_text(test)}, and {reason}" for test, reason in reasons.items() if reason}

    def _may_have_changed(self, test: Test) -> bool:
        if isinstance(test, GlobalTest) or test.instance or test.job not in self._night.jobs:
            return True
        return self._of_status(test.job) is not None or self.of_absence(test.job) is not None

    def _of_test(self, test: Test, dependant: str) -> str | None:
        night = self._night
        if isinstance(test, GlobalTest):
            is_known = self._history.globals.get(test.name, FOR_EVER) <= night.now
            return None if is_known else f"the history does not give the value of {test.name} at that time"
        if test.instance:
            return f"the history has no jobs of the instance {test.instance}"
        if test.job not in night.jobs:
            return f"{test.job} has no definition here" if test.job in self._history.outlines else None
        if reason := self._of_status(test.job):
            return reason
        if test.job in self.unseen and not is_guard(test) and not self._is_covered(test.look_back, test.job):
            return f"the history begins too late to show the last run of {test.job}"
        if test.look_back == timedelta(0) and dependant in self.unseen and self._ended_before(test.job):
            return f"the history begins too late to show the last run of {dependant}"
        return None

    def _is_covered(self, look_back: timedelta | None, job: str) -> bool:
        return bool(look_back and self._night.now - look_back >= self._history.begin and not self.of_absence(job))

    def _ended_before(self, job: str) -> bool:
        ended: datetime | None = self._night.jobs[job].ended_at
        return ended is not None and ended < self._history.begin
