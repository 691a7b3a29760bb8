"""Labels as attributes."""

import json

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from specpr.core.storage import encode


@given(st.text(max_size=6))
@example("plain")
@example('a"b')
@example("a\\b")
@example("a\0b")
@example("\u0141")
def test_many_labels_are_stored_as_json_would(label):
    labels = np.array([label, *map(str, range(500))])[::-1]
    assert encode(labels) == json.dumps(labels.tolist())
