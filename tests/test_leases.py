from nightrun.links import Header, Links
from nightrun.runtime.leases import VACANT_AFTER, Leases

PEER = "agent:srv1"


class Receiver:
    def __init__(self):
        self.links, self.leases = Links("locks", 1), Leases()
        assert self.hears("first", 0)

    def hears(self, seat, now):
        header = Header(sender=PEER, generation=1, first=1, oldest=1, newest=0, seat=seat)
        return self.leases.admit(self.links, header, now)

    def says(self, now):
        [(_, envelope)] = self.links.envelopes(now)
        return envelope.header.seat, envelope.header.refused


def test_a_newcomer_is_refused_as_soon_as_the_holder_is_heard_again():
    receiver = Receiver()
    assert not receiver.hears("second", 1)
    assert receiver.hears("first", 2)
    assert receiver.says(2) == ("first", "second")


def test_the_name_passes_to_the_first_of_two_newcomers_once_the_holder_has_been_silent():
    receiver = Receiver()
    admitted = [(now, seat) for now in range(2, 14, 2) for seat in ("second", "third") if receiver.hears(seat, now)]
    assert admitted == [(2 + VACANT_AFTER, "second")]
    assert receiver.hears("second", 14)
    assert receiver.says(14) == ("second", "third")


def test_an_outage_in_which_nobody_was_heard_unseats_nobody():
    receiver = Receiver()
    assert not receiver.hears("second", 1)
    assert not receiver.hears("second", 600)
    assert receiver.hears("first", 601)
