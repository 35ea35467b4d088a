from datetime import timedelta

from channels.support import NOW, delivery
from nightrun_notifier.rules.deliveries import Failure, seconds_to_next_try, settle
from nightrun_notifier.rules.rows import Health

DAY = timedelta(days=1)


def test_pauses_grow_until_a_message_is_too_old():
    message, health, pauses = delivery(), Health("channel"), []
    for _ in range(8):
        settle(message, health, Failure("down"), NOW, DAY)
        pauses.append(seconds_to_next_try(message, Failure("down")))
    assert (pauses, message.outcome) == ([1, 2, 4, 8, 16, 32, 60, 60], "waiting")
    settle(message, health, Failure("down"), NOW + DAY, DAY)
    assert (message.outcome, health.rejected, health.last_error) == ("rejected", 1, "given up after 1d: down")


def test_only_the_recipients_that_remain_are_tried_again():
    message = delivery(("a@example.com", "b@example.com"))
    settle(message, Health("channel"), Failure("busy", remaining=("b@example.com",)), NOW, DAY)
    assert message.recipients == ("b@example.com",)


def test_a_receiver_may_ask_for_a_longer_pause_of_up_to_an_hour():
    message = delivery()
    message.tries = 3
    pauses = [seconds_to_next_try(message, Failure("busy", retry_after=asked)) for asked in (1, 300, 1e12)]
    assert pauses == [4, 300, 3600]
