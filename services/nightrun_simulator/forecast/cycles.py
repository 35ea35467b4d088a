"""Leaves passes of a fast cycle out of a play, which would otherwise take minutes. The cycle still ends on time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nightrun.model.chain import Chain
from nightrun.windows.cycles import latest_period
from nightrun_dependencies.rules.state.rows import Order

_LEAP = timedelta(minutes=1)


@dataclass(slots=True)
class Pace:
    """Of one order, in its innermost cycle."""

    waits: int = 0
    is_put_off: bool = False
    _cycle: str | None = None
    _began: datetime | None = None
    """Of the last pass that was seen, unless a leap has come since."""
    _length: timedelta | None = None

    def note_wait(self, order: Order) -> None:
        self.waits += 1
        begun = [(made.latest, name) for name, made in order.passes.items() if made.latest]
        began, cycle = max(begun, default=(None, None))
        if cycle != self._cycle:
            self._length = None
        elif began and self._began and began > self._began:
            self._length = began - self._began
        self._cycle, self._began = cycle, began

    def leap(self, order: Order, chain: Chain) -> timedelta | None:
        """By how much to put off the wait that was just noted. The passes of that time count towards a limit."""
        if not (self._cycle and (step := chain.steps.get(self._cycle)) and step.cycle):
            return _LEAP
        made = order.passes[self._cycle]
        period, repeat = latest_period(step.cycle, made)
        if repeat is None or repeat.limit is None:
            return _LEAP
        if not self._length or (passes := min(_LEAP // self._length, repeat.limit - made.by_period[period] - 1)) <= 0:
            return None
        made.by_period[period] += passes
        self._began = None
        return passes * self._length
