"""Named arrays and JSON values as bytes. Decoding runs no code from the data.

    format version (u16) | header length (u32) | header (JSON) | the arrays' bytes, end to end

The header is `[values, [[name, type, shape], ...]]`, with types spelt as in .npy files.
"""

import math
import struct
from collections.abc import Mapping
from functools import cache
from typing import Any, get_args

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from flaneur.models import migration
from flaneur.models.events.changes import Corrected, Entry
from flaneur.models.storage.stored_format import FORMAT, FormatError

_PREFIX = struct.Struct("<HI")
_KINDS = {kind.__name__: kind for kind in get_args(Entry)}


def encode(fields: Mapping[str, Any]) -> bytes:
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in fields.items() if name not in arrays}
    layout = [(name, _spell(array.dtype), array.shape) for name, array in arrays.items()]
    header = orjson.dumps([values, layout], option=orjson.OPT_SERIALIZE_NUMPY)
    data = (array.ravel().view(np.uint8).data for array in arrays.values())
    return b"".join([_PREFIX.pack(FORMAT, len(header)), header, *data])


def decode(data: bytes | bytearray) -> dict[str, Any]:
    version, length = _PREFIX.unpack_from(data)
    if not 1 <= version <= FORMAT:
        raise FormatError(f"found data in format {version}; this release reads format {FORMAT}")
    at = _PREFIX.size + length
    fields, layout = orjson.loads(memoryview(data)[_PREFIX.size : at])
    for name, spelling, shape in layout:
        dtype = _read_type(spelling)
        size = math.prod(shape) * dtype.itemsize
        # A copy is aligned and writable, which is what the kernels were compiled for.
        fields[name] = np.frombuffer(data, np.uint8, size, at).copy().view(dtype).reshape(shape)
        at += size
    return fields if version == FORMAT else migration.upgrade(fields)


def encode_entry(entry: Entry) -> bytes:
    fields = vars(entry)
    if isinstance(entry, Corrected):
        fields = {
            name: np.frombuffer(encode_entry(part), np.uint8) for name, part in fields.items()
        }
    return encode({"": type(entry).__name__, **fields})


def decode_entry(data: bytes) -> Entry:
    fields = decode(data)
    if (kind := _KINDS[fields.pop("")]) is Corrected:
        fields = {name: decode_entry(part.tobytes()) for name, part in fields.items()}
    return kind(**fields)


@cache
def _spell(dtype: np.dtype[Any]) -> str:
    return orjson.dumps(dtype_to_descr(dtype)).decode()


@cache
def _read_type(spelling: str) -> np.dtype[Any]:
    return descr_to_dtype(orjson.loads(spelling))
