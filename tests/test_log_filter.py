import logging

from nightrun.runtime.kafka.log_filter import NoRepeats


def test_a_complaint_is_logged_once_in_ten_seconds_and_hides_no_other():
    repeats = NoRepeats()

    def passes(second, node, error=None):
        fields = {"created": second, "msg": "no node %s", "args": (node,), "exc_info": error and (None, error, None)}
        return repeats.filter(logging.makeLogRecord(fields))

    assert [passes(101, 1), passes(102, 1), passes(103, 2), passes(111, 1)] == [True, False, True, True]
    assert passes(112, 1, OSError("one"))
    assert passes(112, 1, OSError("another"))
