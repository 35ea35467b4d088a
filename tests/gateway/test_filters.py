"""The filters by box, application and group."""

import random
from fnmatch import fnmatchcase

from nightrun_queries.filters import JobFilter, boxes_like, boxes_meant
from nightrun_queries.graphs.outline import Entry, Outline


def boxes(*names):
    return Outline(Entry(name, is_box=True) for name in names)


def test_a_whole_name_means_that_box_alone():
    outline = boxes("eod", "eod_2", "Pay", "PAY", "payroll")
    assert boxes_meant(outline, "EOD") == ["eod"]
    assert boxes_meant(outline, "eo") == ["eod", "eod_2"]
    assert boxes_meant(outline, "PAY") == ["PAY"]
    assert boxes_meant(outline, "pay") == ["Pay", "PAY"]


def test_wildcards_match_as_a_shell_s_do():
    rng = random.Random(1)
    outline = boxes(*("".join(rng.choices("aB.", k=6)) for _ in range(50)))
    for text in ("".join(rng.choices("Ab.*?", k=4)) for _ in range(200)):
        expected = [name for name in outline.jobs if fnmatchcase(name.lower(), f"*{text.lower()}*")]
        assert boxes_like(outline, text) == expected


def test_a_job_has_the_nearest_application_and_is_in_every_box_around_it():
    rng = random.Random(2)
    for _ in range(50):
        outline = Outline(
            Entry(f"j{n}", f"j{rng.randrange(n)}" if n else None, True, application=rng.choice([None, None, "a", "b"]))
            for n in range(10)
        )
        expected = set()
        for name in outline.jobs:
            around = list(outline.around(name))
            labels = (outline.jobs[each].application for each in (name, *around))
            if "j1" in around and next(filter(None, labels), None) == "a":
                expected.add(name)
        assert JobFilter("J1", "a").jobs_in(outline) == expected
