"""The schedules that lead to a job with a deadline."""

from random import Random

import pytest

from nightrun.model.job import Job
from nightrun_dependencies.rules.state.origins import Origins
from nightrun_dependencies.rules.state.rows import Definition

DAILY, BY_SIX = {"cron": "0 1 * * *"}, {"must_complete": "06:00"}


def row(name, **keys):
    return Definition(name, 0, Job.model_validate({"type": "box", **keys}))


def indexed(definitions):
    origins = Origins(definitions)
    for name in definitions:
        origins.index(name)
    return origins


@pytest.mark.parametrize("seed", range(30))
def test_after_any_changes_they_are_those_of_a_fresh_start(seed):
    random, names = Random(seed), [f"j{number}" for number in range(12)]

    def any_row(name):
        tests = [f"{random.choice('ssdfn')}({other})" for other in random.sample(names, random.randint(1, 3))]
        keys = {
            "schedule": DAILY,
            "warn": BY_SIX,
            "box": random.choice([None, *names[: names.index(name)]]),
            "condition": random.choice([" & ", " | "]).join(tests),
        }
        chances = {"schedule": 0.25, "warn": 0.5, "box": 0.3, "condition": 0.8}
        return row(name, **{key: value for key, value in keys.items() if random.random() < chances[key]})

    definitions = {name: any_row(name) for name in names}
    origins = indexed(definitions)
    for name in random.choices(names, k=30):
        origins.unindex(name)
        definitions[name] = any_row(name)
        origins.index(name)
        fresh = indexed(definitions)
        for asked in random.sample(names, 4):
            assert (origins.of(asked), origins.awaiting(asked)) == (fresh.of(asked), fresh.awaiting(asked))


def test_a_chain_may_be_longer_than_python_s_stack():
    rows = [row("j0", schedule=DAILY), *(row(f"j{n + 1}", condition=f"s(j{n})", warn=BY_SIX) for n in range(3000))]
    assert indexed({each.name: each for each in rows}).of("j3000") == {"j0"}


def test_fixed_origins_outlast_indexing():
    origins = Origins.fixed({"report": ["extract"]})
    origins.unindex("report")
    origins.index("report")
    assert (origins.of("report"), origins.awaiting("extract")) == ({"extract"}, ["report"])
