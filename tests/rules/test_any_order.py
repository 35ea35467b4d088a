"""What holds for any estate, any commands, and any order of delivery that the links allow."""

from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from faults.leftovers import check_leftovers
from faults.wild import NAMES, STEPS, a_command, a_job, an_estate
from nightrun import topics
from nightrun.messages.base import Heard, Unheard
from nightrun.messages.commands import Resume, SwitchUnit
from nightrun.model.estate import Definitions, Revision
from rules.tangle import AGENT, Tangle


def stir(tangle: Tangle, random: Random, boxes: list[str]) -> None:
    match random.choices(range(7), weights=[50, 24, 10, 5, 2, 5, 5])[0]:
        case 0:
            tangle.deliver_one()
        case 1:
            tangle.ask(a_command(random))
        case 2:
            tangle.end_a_process()
        case 3:
            tangle.pass_time(random.choice([1, 10, 100]))
        case 4:
            tangle.decide(topics.LOCKS, random.choice([Heard, Heard, Unheard])(agent=AGENT))
        case 5:
            name = random.choice(NAMES)
            tangle.ask(Revision(put=Definitions(jobs={name: a_job(random, name, boxes)})))
        case 6:
            random.choice(list(tangle.services.values())).restart()
    for _ in range(random.choice([0, 0, 1, 4])):
        tangle.deliver_one()


def wind_down(tangle: Tangle) -> None:
    """Processes end and retries come, but no more times."""
    tangle.decide(topics.LOCKS, Heard(agent=AGENT))
    tangle.deliver_all()
    jobs = {name: tangle.night.job(name).model_copy(update={"schedule": None}) for name in NAMES + STEPS}
    tangle.ask(Revision(put=Definitions(jobs=jobs)))
    tangle.ask(Resume())
    for unit in ("d1", "d2"):
        tangle.ask(SwitchUnit(state="up", unit=unit))
    for _ in range(2000):
        tangle.deliver_all()
        if tangle.processes:
            tangle.end_a_process()
        elif tangle.night.timers:
            tangle.pass_time(60)
        else:
            return
    raise AssertionError("the jobs never end")


def play(seed: int) -> None:
    random = Random(seed)
    boxes = [name for name in NAMES[:4] if random.random() < (0.8 if name == NAMES[0] else 0.3)]
    tangle = Tangle(random, slots=random.choice([1, 1, 2, 3]))
    tangle.ask(Revision(put=an_estate(random, boxes)))
    tangle.deliver_all()
    for _ in range(200):
        stir(tangle, random, boxes)
    wind_down(tangle)

    assert tangle.answers == dict.fromkeys(tangle.asked, 1)
    check_leftovers(tangle.night, tangle.locks)
    for service in tangle.services.values():
        service.restart()


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_no_order_of_messages_breaks_a_guarantee(seed: int) -> None:
    play(seed)
