import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.errors import NightrunError
from nightrun.messages.storable import refuse_unstorable

TEXT = st.lists(st.sampled_from(["a", "é", "😀", "\\u0000", "\\", "\x01"])).map("".join)
VALUES = st.recursive(
    TEXT | st.integers() | st.none(), lambda each: st.lists(each) | st.dictionaries(TEXT, each), max_leaves=8
)


@given(st.sampled_from(["keys", "load"]), VALUES, st.sampled_from(["\\u0000", "\\ud800"]), st.data())
def test_any_value_passes_until_one_of_its_texts_is_spoiled(field, value, bad, data):
    refuse_unstorable({field: value})
    parts = json.dumps([value, "last"]).split('"')
    parts[data.draw(st.sampled_from(range(1, len(parts), 2)))] += bad
    with pytest.raises(NightrunError, match=f"^{field}.*(NUL|Unicode)") as refusal:
        refuse_unstorable({field: json.loads('"'.join(parts))})
    assert b"\0" not in str(refusal.value).encode()
