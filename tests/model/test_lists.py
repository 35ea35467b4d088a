import json
import random

import pytest

from nightrun.model.lists import items_of


@pytest.mark.parametrize("seed", range(20))
def test_any_strings_come_back_as_they_were(seed):
    chance = random.Random(seed)
    items = ["".join(chance.choices('a"\\$[],{} \n\té😀', k=chance.randrange(6))) for _ in range(chance.randrange(8))]
    text = json.dumps(items, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 2]))
    assert items_of(text) == items
    for length in range(len(text)):
        with pytest.raises(ValueError, match="is not a JSON list"):
            items_of(text[:length])


@pytest.mark.parametrize(
    "text", ["[1,]", "[,1]", "[1 2]", "[a]", "['a']", "[1] x", "{}", '"a"', "[1x]", "[" * 5000], ids=range(10)
)
def test_what_is_no_list_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a JSON list|nested too deeply"):
        items_of(text)


@pytest.mark.parametrize("text", [r'["\u0000"]', r'["\ud800"]', json.dumps(["x" * 100_001])], ids=range(3))
def test_an_item_must_fit_a_variable(text):
    with pytest.raises(ValueError, match="has an item, number 1,"):
        items_of(text)
