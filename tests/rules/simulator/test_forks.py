"""Work that the forecaster does in a copy of itself."""

import subprocess
import sys

PARENT = """
import asyncio, os, time
from pydantic import BaseModel
from nightrun_simulator.forecaster.forks import forked

class Late(BaseModel, defer_build=True):
    number: int

def endless():
    print("begun", flush=True)
    time.sleep(60)
    print("still here", flush=True)

async def main():
    print(await forked(lambda: Late(number=1).number), Late.__pydantic_complete__, flush=True)
    await forked(endless)

asyncio.run(main())
"""


def test_a_copy_leaves_its_validators_to_the_parent_and_ends_with_it():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        try:
            first = [parent.stdout.readline(), parent.stdout.readline()]
        finally:
            parent.kill()
        assert (first, parent.stdout.read()) == (["1 True\n", "begun\n"], "")


RESTING = """
import asyncio, time
from nightrun_simulator.forecaster.forks import forked

def until_it_has_rested():
    sleep, rests = time.sleep, []
    time.sleep = rests.append
    while not rests:
        sleep(0.01)
    return "rested"

print(asyncio.run(forked(until_it_has_rested, gives_way=lambda: True)))
"""


def test_a_copy_rests_while_it_gives_way():
    assert subprocess.check_output([sys.executable, "-c", RESTING], text=True, timeout=60) == "rested\n"
