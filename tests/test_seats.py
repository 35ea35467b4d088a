from nightrun.links import Header, Links
from nightrun.runtime.leases import VACANT_AFTER, Seats

PEER = "agent:srv1"


class Arbiter:
    def __init__(self):
        self.links, self.seats = Links("locks", 1), Seats()
        assert self.hears("first", 0)

    def hears(self, seat, now):
        header = Header(sender=PEER, generation=1, first=1, oldest=1, newest=0, seat=seat)
        return self.seats.admit(self.links, header, now)

    def says(self, now):
        [(_, envelope)] = self.links.envelopes(now)
        return envelope.header.seat, envelope.header.refused


def test_a_newcomer_is_refused_as_soon_as_the_holder_is_heard_again():
    arbiter = Arbiter()
    assert not arbiter.hears("second", 1)
    assert arbiter.hears("first", 2)
    assert arbiter.says(2) == ("first", "second")


def test_the_name_passes_to_the_first_of_two_newcomers_once_the_holder_has_been_silent():
    arbiter = Arbiter()
    admitted = [(now, seat) for now in range(2, 14, 2) for seat in ("second", "third") if arbiter.hears(seat, now)]
    assert admitted == [(2 + VACANT_AFTER, "second")]
    assert arbiter.hears("second", 14)
    assert arbiter.says(14) == ("second", "third")


def test_an_outage_in_which_nobody_was_heard_unseats_nobody():
    arbiter = Arbiter()
    assert not arbiter.hears("second", 1)
    assert not arbiter.hears("second", 600)
    assert arbiter.hears("first", 601)
