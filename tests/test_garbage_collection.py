import subprocess
import sys

_LOADS = """
import gc, weakref
from nightrun.garbage_collection import freeze_long_lived

class Row:
    pass

freeze_long_lived()
rows = [Row() for _ in range(400_000)]
first = weakref.ref(rows[0])
print(len(gc.get_objects()))
rows.clear()
print(first())
"""


def test_what_is_loaded_leaves_the_collectors_sight_and_is_still_freed():
    said = subprocess.run([sys.executable, "-c", _LOADS], check=True, capture_output=True, text=True).stdout
    watched, first = said.split()
    assert (int(watched) < 150_000, first) == (True, "None")
