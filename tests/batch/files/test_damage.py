"""Whatever a file holds, it gives valid messages, bad rows or a FileError."""

import contextlib
import json
import random

import pytest
import shapely

from flaneur.batch.files.options import FileError
from flaneur.models.messages.events import parse_event
from flaneur.models.messages.places import Place
from tests.batch.files.catalogues.test_layouts import FOURSQUARE, OVERTURE, TAGS, YELP
from tests.batch.files.test_events import EVENTS, VISIT
from tests.support.files import feature, flattened_csv, json_lines, pandas_csv, parquet, zipped

ROUNDS = 150
SQUARE = shapely.box(1, 2, 3, 4)
RECORDS = [
    YELP,
    FOURSQUARE | {"fsq_category_labels": ["a"], "unresolved_flags": ["b"], "price": "Cheap"},
    OVERTURE | {"geometry": SQUARE.wkb_hex},
    feature(TAGS, json.loads(shapely.to_geojson(SQUARE)), id=1),
    {"type": "node", "id": 1, "lat": 1, "lon": 2, "tags": TAGS},
    {"id": "p", "hours": {"Mo": [["9", "17"]]}, "attributes": {"a": {"b": 1}}, "closed": False},
    {"op": "c", "after": VISIT},
    VISIT | {"geom": SQUARE.wkt, "categories": "[a, b]", "location": {"city": "c"}},
    *EVENTS[3:],
]
ODD = [None, True, -1, 0.5, 1e308, 10**30, float("nan"), float("inf"), "", " ", "\ud800", "\0"]
ODD += ["{", "[", "['", "{1: {2}}", "[1, [2]]", "u'", "1.0", "9" * 5000, "POINT (", "01", "²"]
ODD += [[], {}, [None], [[1]], [{}], {"type": "Point"}, {"lat": [], "lon": {}}, {"": None}, "like"]


def altered(value, rng, inner=False):
    """The value with one part of it, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or (inner and rng.random() < 0.3):
        return rng.choice(ODD)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = altered(copy[key], rng, inner=True)
    return copy


def check(read, content):
    with contextlib.suppress(FileError):
        for message in read(content)[0]:
            is_place = "user_id" not in message and "marker" not in message
            (Place.model_validate if is_place else parse_event)(message)


@pytest.mark.parametrize(
    "save",
    [json_lines, lambda *r: json.dumps(r), pandas_csv, flattened_csv, lambda *r: parquet(list(r))],
    ids=["lines", "array", "csv", "flattened", "parquet"],
)
def test_odd_values(read, save):
    rng, written = random.Random(1), 0
    for _ in range(ROUNDS):
        record = rng.choice(RECORDS)
        try:
            content = save(*(altered(record, rng) for _ in range(rng.randint(1, 2))))
            content = content.encode() if isinstance(content, str) else content
        except Exception:  # Not every format can hold every value.
            continue
        written += 1
        check(read, content)
    assert written > ROUNDS / 3


def test_damaged_bytes(read):
    rng = random.Random(2)
    table = parquet([OVERTURE | {"geometry": SQUARE.wkb}] * 3)
    text = json.dumps({"features": [RECORDS[3]] * 3}, indent=1).encode()
    files = [table, text, zipped({"a=b/c.parquet": table}), zipped({"a.json": text})]
    for _ in range(2 * ROUNDS):
        data = bytearray(rng.choice(files))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([1, 1, 1, 9])] = rng.randbytes(1)
        check(read, bytes(data))
