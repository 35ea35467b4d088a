"""Two peers over a channel that drops, repeats and reorders."""

from copy import deepcopy

from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.links import ENVELOPE_BYTES, Envelope, Links
from nightrun.messages.agent import Ended, Kill, Started
from nightrun.messages.base import decode

AT = "2030-01-01T00:00:00Z"


class Peer:
    def __init__(self, name, other):
        self.name, self.other, self.generation = name, other, 0
        self.lives = []
        """What each life has received, as (the sender's generation, its number)."""
        self.forget()

    def forget(self):
        self.generation += 1
        self.links, self.queued = Links(self.name, self.generation, [self.other]), 0
        self.lives.append([])
        self.store()

    def store(self):
        self.stored = deepcopy(self.links.link(self.other))

    def restart(self):
        self.links = Links(self.name, self.generation)
        self.links.restore(self.other, self.stored.sent, self.stored.kept, self.stored.received)

    def queue(self, urgent, now):
        self.queued += 1
        try_id = f"{self.generation}-{self.queued}-0"
        self.links.queue(self.other, Kill(try_id=try_id) if urgent else Started(agent="a", try_id=try_id, at=AT), now)
        self.store()

    def receive(self, record, now):
        lines = self.links.receive(Envelope.decode(record), now)
        self.lives[-1] += [tuple(map(int, decode(line).try_id.split("-")[:2])) for line in lines]
        # An envelope that only acknowledges is not worth a commit.
        if lines:
            self.store()


class World:
    def __init__(self):
        self.peers = {"a": Peer("a", "b"), "b": Peer("b", "a")}
        self.now, self.channel = 0.0, []

    def publish(self):
        for peer in self.peers.values():
            self.channel += [(to, envelope.encode()) for to, envelope in peer.links.envelopes(self.now)]

    def play(self, step, name, number):
        peer = self.peers[name]
        if step == "queue":
            peer.queue(number % 2, self.now)
        elif step == "wait":
            self.now += number / 2
        elif step in ("restart", "forget"):
            getattr(peer, step)()
        elif self.channel:
            index = number % len(self.channel)
            to, record = self.channel[index] if step == "repeat" else self.channel.pop(index)
            if step != "drop":
                self.peers[to].receive(record, self.now)
        self.publish()

    def settle(self):
        for _ in range(1000):
            deadlines = [at for peer in self.peers.values() if (at := peer.links.next_deadline()) is not None]
            if self.channel:
                self.play("deliver", "a", 0)
            elif deadlines:
                self.now = max(self.now, min(deadlines))
                self.publish()
            else:
                return
        raise AssertionError("the peers never go quiet")


def histories(*extra):
    steps = st.sampled_from(["queue", "queue", "deliver", "deliver", "repeat", "drop", "wait", "restart", *extra])
    return st.lists(st.tuples(steps, st.sampled_from("ab"), st.integers(0, 9)), min_size=15, max_size=80)


def after(history):
    world = World()
    for step in history:
        world.play(*step)
    world.settle()
    return [(peer, world.peers[peer.other]) for peer in world.peers.values()]


@settings(max_examples=200)
@given(histories())
def test_each_message_arrives_once_and_in_order(history):
    for sender, receiver in after(history):
        assert receiver.lives == [[(1, number + 1) for number in range(sender.queued)]]
        assert not sender.links.link(receiver.name).kept


@settings(max_examples=200)
@given(histories("forget"))
def test_a_peer_that_loses_its_past_neither_blocks_nor_repeats(history):
    for sender, receiver in after(history):
        assert all(life == sorted(set(life)) for life in receiver.lives)
        arrived = {message for life in receiver.lives for message in life}
        assert arrived >= {(sender.generation, number + 1) for number in range(sender.queued)}
        assert not sender.links.link(receiver.name).kept


def test_a_backlog_is_split_and_the_receiver_knows_that_more_is_coming():
    sender, receiver = Links("a", 1), Links("b", 1)
    for _ in range(5):
        sender.queue("b", Ended(agent="a", try_id="1-1-1", outcome="lost", at=AT, detail="x" * 99_000), 0)
    caught_up = []
    for _, envelope in sender.envelopes(0):
        assert sum(map(len, receiver.receive(envelope, 0))) <= ENVELOPE_BYTES
        caught_up.append(receiver.is_caught_up("a"))
    assert caught_up == [False, False, True]


@given(histories())
def test_a_question_changes_nothing_and_shows_an_end_that_has_gone_back(history):
    (a, b), _ = after(history)
    earlier = deepcopy(a.links)
    for sender, receiver in ((a, b), (b, a)):
        gone_back, now = deepcopy(a.links), 10**6
        sender.queue(True, now)
        for one, other in ((sender, receiver), (receiver, sender)):
            for _, envelope in list(one.links.envelopes(now := now + 1)):
                other.receive(envelope.encode(), now)
        assert b.links.receive(deepcopy(earlier).question("b"), now) == []
        [(_, answer)] = b.links.envelopes(now + 1)
        assert gone_back.is_behind(answer.header)
        assert not a.links.is_behind(answer.header)


@settings(derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["queue", "beat", "hear", "wait"]), st.sampled_from("bcd"), st.booleans())))
def test_among_many_links_those_that_are_due_or_changed_are_found(history):
    links, others, now = Links("a", 1, "bc"), {name: Links(name, 1, "a") for name in "bcd"}, 0.0
    for step, name, flag in history:
        before = {peer: (link.sent, link.received) for peer, link in links.by_peer.items()}
        if step == "queue":
            links.queue(name, Kill(try_id="1-1-1") if flag else Started(agent="a", try_id="1-1-1", at=AT), now)
        elif step == "beat":
            links.heartbeat(name, now)
        elif step == "hear":
            for _, envelope in others[name].envelopes(now):
                links.receive(envelope, now)
        else:
            now += 3 if flag else 0.3
        changed = {peer for peer, link in links.by_peer.items() if (link.sent, link.received) != before.get(peer)}
        assert changed <= set(links.take_used())
        times = [(at, peer) for peer, link in links.by_peer.items() for at in (link.publish_at, link.resend_at)]
        times = [(at, peer) for at, peer in times if at is not None]
        assert links.next_deadline() == min((at for at, _ in times), default=None)
        published = list(links.envelopes(now))
        assert sorted(peer for peer, _ in published) == sorted({peer for at, peer in times if at <= now})
        for peer, envelope in published if flag else ():
            others[peer].receive(envelope, now)
