"""A clean verdict of `make test-containers` means something only if its judge sees each kind of harm."""

import pytest

from chaos.ledger import Line
from containers.judge import harm

DONE, LOST, FAILED = ("SUCCESS", "exit"), ("FAILURE", "lost"), ("FAILURE", "exit")


def verdict(written, told, alarmed="", may_be_lost=True):
    lines = [Line(word, "post", 1, 1, 0) for word in written.split()]
    tries = [{"job": "post", "status": status, "cause": cause} for status, cause in told]
    alarms = [{"job": job, "type": "ERROR", "reason": "lost"} for job in alarmed.split()]
    return " ".join(harm(["post"], lines, tries, alarms, may_be_lost))


def test_a_job_that_ran_once_or_whose_loss_was_alarmed_is_no_harm():
    assert verdict("begin end", [DONE]) == verdict("begin", [LOST], "post") == ""


@pytest.mark.parametrize(
    ("case", "said"),
    [
        (("begin begin end", [DONE]), "ran twice"),
        (("begin end", [LOST, DONE], "post"), "ran twice"),
        (("begin", [LOST], "another"), "lost in silence"),
        (("begin", [LOST], "post", False), "was lost"),
        (("begin", [DONE]), "wrote ['begin']"),
        (("begin end", []), "its tries are []"),
        (("begin end", [FAILED]), "FAILURE"),
    ],
)
def test_each_kind_of_harm_is_seen(case, said):
    assert said in verdict(*case)
