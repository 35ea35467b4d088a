"""A clean verdict means something only if the judge sees each kind of harm."""

import pytest

from chaos.judge import judge
from chaos.ledger import Line
from chaos.workload import Job

JOBS = {
    job.name: job
    for job in (
        Job("writer", exclusive=["books"], tries=2),
        Job("reader", shared=["books"]),
        Job("other", shared=["books"]),
        Job("last", after=["other"]),
    )
}
ERRANDS = {"accepted": [True, True], "refused": [False]}
SOUND = (
    "+writer,1,1 -writer,1,1 +writer,1,2 -writer,1,2 +reader,2,1 +other,3,1 -reader,2,1 -other,3,1 +last,4,1 -last,4,1 "
    "+accepted,5,1 -accepted,5,1 +clock100,6,1 -clock100,6,1 +clock100,7,1 -clock100,7,1"
)


def harms(ledger, errands=ERRANDS):
    """Every line is written at 101.5, when the clock has been due twice."""
    words = {"+": "begin", "-": "end"}
    fields = [(words[text[0]], *text[1:].split(",")) for text in ledger.split()]
    lines = [Line(word, name, int(run), int(attempt), 101.5) for word, name, run, attempt in fields]
    return [kind for kind, found in judge(lines, JOBS, errands, range(100, 102)).items() if found]


def test_a_sound_ledger_passes():
    assert harms(SOUND) == []


@pytest.mark.parametrize(
    ("old", "new", "harm"),
    [
        ("+last,4,1 -last,4,1", "", "lost"),
        ("-last,4,1", "", "lost"),
        ("+writer,1,2 -writer,1,2", "", "lost"),
        ("+clock100,7,1 -clock100,7,1", "", "lost"),
        ("+last,4,1", "+last,4,1 +last,4,1", "started twice"),
        ("-last,4,1", "-last,4,1 +last,8,1 -last,8,1", "started twice"),
        ("-last,4,1", "-last,4,1 +last,4,2 -last,4,2", "started twice"),
        ("-clock100,7,1", "-clock100,7,1 +clock100,8,1 -clock100,8,1", "started twice"),
        ("+clock100,7,1", "+clock100,6,1", "started twice"),
        ("-other,3,1 +last,4,1", "+last,4,1 -other,3,1", "out of order"),
        ("-writer,1,1 +writer,1,2", "+writer,1,2 -writer,1,1", "out of order"),
        ("-writer,1,2 +reader,2,1", "+reader,2,1 -writer,1,2", "lock overlaps"),
        ("+writer,1,2 -writer,1,2 +reader,2,1", "+reader,2,1 +writer,1,2 -writer,1,2", "lock overlaps"),
        ("+accepted,5,1 -accepted,5,1", "", "commands not applied once"),
        ("-accepted,5,1", "-accepted,5,1 +accepted,8,1 -accepted,8,1", "commands not applied once"),
        ("-accepted,5,1", "-accepted,5,1 +refused,8,1 -refused,8,1", "commands not applied once"),
    ],
)
def test_each_harm_is_seen(old, new, harm):
    assert harms(SOUND.replace(old, new)) == [harm]


def test_two_different_answers_to_one_id_are_seen():
    assert harms(SOUND, ERRANDS | {"accepted": [True, False]}) == ["commands not applied once"]
