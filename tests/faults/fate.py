"""The one source of chance in a night, and the trace of what it brought."""

import asyncio
from collections import Counter
from random import Random


class Fate(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.now = asyncio.get_running_loop().time
        self.is_calm = True
        self.trace: list[str] = []
        self.counts: Counter[str] = Counter()
        self._severity: dict[str, float] = {}

    def note(self, who: str, what: str) -> None:
        self.trace.append(f"{self.now():9.3f}  {who:16} {what}")

    def strikes(self, fault: str, odds: float, who: str) -> bool:
        """Each night lacks some faults and has others in excess, as one fault often hides another."""
        if self.is_calm:
            return False
        if fault not in self._severity:
            self._severity[fault] = self.choice([0, 0.3, 1, 1, 3])
        if struck := self.random() < odds * self._severity[fault]:
            self.counts[fault] += 1
            self.note(who, f"FAULT: {fault}")
        return struck

    async def pause(self, *longest: float) -> None:
        await asyncio.sleep(self.uniform(0, self.choice(longest)))
