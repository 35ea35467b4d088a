"""In place of Kafka: it drops, repeats, delays and reorders records, and at times loses all that it has."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable

from faults.fate import Fate
from nightrun.links import Envelope


class Network:
    def __init__(self, fate: Fate) -> None:
        self._fate, self._loop = fate, asyncio.get_running_loop()
        self._readers: defaultdict[str, list[Callable[[bytes], None]]] = defaultdict(list)
        self._wipes = 0
        self._cut_off_until: defaultdict[str, float] = defaultdict(float)

    def send(self, sender: str, receiver: str, record: bytes) -> None:
        fate, route = self._fate, f"{sender} > {receiver}"
        if fate.now() < max(self._cut_off_until[sender], self._cut_off_until[receiver]):
            return
        if fate.strikes("record dropped", 0.04, route):
            return
        delays = [fate.uniform(0, fate.choice([0.3, 3, 20])) if fate.strikes("record delayed", 0.05, route) else 0.002]
        if fate.strikes("record repeated", 0.04, route):
            delays.append(fate.uniform(0, fate.choice([0.01, 3, 60])))
        for delay in delays:
            self._loop.call_later(delay, self._arrive, receiver, record, self._wipes)

    async def read(self, name: str, take: Callable[[bytes], None]) -> None:
        """From the end of the inbox. Two instances of a service each get every record."""
        self._readers[name].append(take)
        try:
            await asyncio.Event().wait()
        finally:
            self._readers[name].remove(take)

    async def storm(self, peers: list[str]) -> None:
        fate = self._fate
        while True:
            await asyncio.sleep(5)
            if fate.strikes("network wiped", 0.03, "network"):
                self._wipes += 1
                self._cut_off(peers, fate.uniform(0, 10))
            if fate.strikes("peer cut off", 0.06, peer := fate.choice(peers)):
                self._cut_off([peer], fate.uniform(0, 35))

    def _cut_off(self, peers: list[str], seconds: float) -> None:
        self._cut_off_until.update(dict.fromkeys(peers, self._fate.now() + seconds))

    def _arrive(self, receiver: str, record: bytes, wipes: int) -> None:
        for take in self._readers[receiver] if wipes == self._wipes else ():
            take(record)


class Wire:
    """One process's end of it, as `nightrun.runtime.kafka.wire.Wire`."""

    def __init__(self, name: str, network: Network, fate: Fate) -> None:
        self._name, self._network, self._fate = name, network, fate

    def publish(self, envelopes: Iterable[tuple[str, Envelope]]) -> None:
        for peer, envelope in envelopes:
            for number, line in enumerate(envelope.lines, envelope.header.first):
                self._fate.note(self._name, f"> {peer} #{number} {line[:200]}")
            self._network.send(self._name, peer, envelope.encode())

    async def run(self, deliver: Callable[[Envelope], None]) -> None:
        await self._network.read(self._name, lambda record: deliver(Envelope.decode(record)))
