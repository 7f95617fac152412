import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from flaneur.models.events.changes import VISIT, Removed
from flaneur.models.storage import codec
from flaneur.models.storage.stored_format import FormatError

TYPES = st.sampled_from(["?", "u1", "<i4", "<u8", "<f4", VISIT, [("a", "<f4", (3,)), ("b", "u1")]])
ARRAYS = TYPES.flatmap(lambda t: arrays.arrays(np.dtype(t), arrays.array_shapes(min_side=0)))
JSON = st.recursive(st.none() | st.integers(-(2**63), 2**64 - 1) | st.text(), st.lists)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.text(), ARRAYS | ARRAYS.map(np.transpose) | JSON, max_size=5))
def test_arrays_and_json_come_back_unchanged_and_fit_for_kernels(fields):
    decoded = codec.decode(codec.encode(fields))
    assert decoded.keys() == fields.keys()
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            array = decoded[name]
            assert (array.dtype, array.shape) == (value.dtype, value.shape)
            assert array.tobytes() == value.tobytes()
            assert array.flags.writeable and array.flags.aligned and array.flags.c_contiguous
        else:
            assert decoded[name] == value


def test_an_entry_keeps_its_kind_and_ignores_padding():
    entry = Removed(
        np.ones(2, VISIT), np.array([True, False]), np.full(2, 2), np.zeros(2), [["key", 1]]
    )
    decoded = codec.decode_entry(codec.encode_entry(entry).ljust(4096))
    assert isinstance(decoded, Removed)
    assert decoded.markers == entry.markers
    assert decoded.visits.tolist() == entry.visits.tolist()


def test_bytes_in_a_later_format_are_refused():
    with pytest.raises(FormatError, match="format 3"):
        codec.decode(b"\x03" + codec.encode({})[1:])


def test_bytes_cannot_ask_for_python_objects():
    data = codec.encode({"a": np.zeros(1, "<i8")}).replace(b"<i8", b"|O8")
    with pytest.raises(TypeError):
        codec.decode(data)
