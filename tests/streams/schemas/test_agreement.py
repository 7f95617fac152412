"""The JSON Schemas against the code that checks the messages."""

import json
import random
from typing import get_args

import pytest
from jsonschema import Draft7Validator

from flaneur.models.events.intake import read_checkins, read_places
from flaneur.models.messages.events import EVENT_TYPES, CheckIn, Event
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.streams.schemas import documents
from flaneur.streams.serve.parsing import read_query

WHEN = "2024-05-03T16:10:00Z"
END_OF_TIME_MS = 10**13
"""No schema can refuse the future, so here every time is past."""
TIMES = [
    *(WHEN, "2024-05-03 16:10:00.25+02:00", "2024-05-03T16:10-04", "20240503T161000Z"),
    *("2024-05-03T16:10", "2024-05-03", "20240503", "2024-02-29T00:00Z", "1714752600"),
    *("2023-02-29T00:00Z", "2024-04-31T00:00Z", "2024-13-01T00:00Z", "2024-05-03T25:00Z"),
    *("1969-07-20T20:17Z", "19690720T2017Z", "1970-01-02T00:00Z", "2024-05-03T16:10+25:00"),
    *(1714752600, 1714752600.5, 1714752600000, 1714752600000000, 45415, 202405031000, 1e30),
]
IDS = ["u", "", "x" * 256, "x" * 257, 470, 470.0, 470.5, -3, 2**63]
SCALARS = [None, True, False, "noon", "x" * 65, "x" * 513, 0, 1, -1, 0.5, 2, 24, 91, -181, 501]
LISTS = [[], ["a"], ["a", 7], [1.5], [None], [["a"]], ["a"] * 17, list(map(str, range(21)))]
BOXES = [[2, 48, 3, 49], [2, 48, 3], [2, 48, 3, 49, 0], [2, 48, 3, 91], [179, 0, -179, 1]]
CONDITIONS = [
    *({"vegan": True}, {"price": {"max": 2}}, {"price": {"min": 1, "max": 2}}, {"a": ["x", "y"]}),
    *({"a": {}}, {"a": {"most": 2}}, {"a": {"max": "x"}}, {"a": []}, {"a": None}, {"": 1}),
    *({"a": 1e300}, {"a": {"max": None}}, {}),
]
BOOSTS = [
    [{"factor": factor, **what}]
    for factor in (2, 0, 10**6)
    for what in ({}, {"poi_ids": ["p"]}, {"where": {"a": 1}}, {"poi_ids": [1], "categories": ["c"]})
]
MARKER = {"key": "0" * 32, "digest": "f" * 32, "until": 5}
RECEIPT = {"partition": 0, "offset": 5}
OBJECTS = [MARKER, MARKER | {"key": "0"}, RECEIPT, [RECEIPT], RECEIPT | {"topic": "rejects"}]
WORDS = [*EVENT_TYPES, "plan", "discover", "known", "mgm"]
VALUES = [*TIMES, *IDS, *SCALARS, *LISTS, *BOXES, *CONDITIONS, *BOOSTS, *OBJECTS, *WORDS]
GOOD = {
    **{"request_id": "r", "user_id": "u", "poi_id": "p", "into": "v", "poi_ids": ["p"]},
    **{"timestamp": WHEN, "categories": ["Bar"], "start": WHEN, "city": "Paris"},
}


def code_accepts(model, message):
    value = json.dumps(message).encode()
    if model is Place:
        return not read_places([value])[1]
    if model in get_args(Event):
        return not read_checkins([value], [END_OF_TIME_MS])[1]
    return isinstance(read_query(value), model)


def messages(model, is_valid):
    """A good message with each field set to each value, then with several fields changed."""
    fields = model.model_fields
    good = {name: value for name, value in GOOD.items() if name in fields}
    if "type" in fields and fields["type"].is_required():
        good["type"] = get_args(fields["type"].annotation)[0]
    if "request_id" in fields:
        good = {"request_id": "r"} | ({"type": "plan"} if model is PlanQuery else {})
    assert is_valid(good) and code_accepts(model, good)
    names, random_ = [*fields, "poi_id", "extra"], random.Random(0)
    yield from ({k: v for k, v in good.items() if k != name} for name in good)
    yield from (good | {name: value} for name in names for value in VALUES)
    # Only values that some field's own rules allow can reach the rules between fields.
    allowed = {name: [None, 1, "u", ["a"], MARKER] for name in names if name != "type"}
    for name in allowed:
        allowed[name] += [value for value in VALUES if is_valid(good | {name: value})][:8]
    for _ in range(1500):
        chosen = random_.sample(list(allowed), random_.randint(2, 4))
        yield good | {name: random_.choice(allowed[name]) for name in chosen}


@pytest.mark.parametrize(
    "model", [*get_args(Event), Place, Query, PlanQuery], ids=lambda m: m.__name__
)
def test_what_a_schema_accepts_the_code_accepts(model):
    validator = Draft7Validator(documents()[f"{model.__name__.lower()}.schema.json"])
    accepted = [each for each in messages(model, validator.is_valid) if validator.is_valid(each)]
    assert len(accepted) > 100
    assert not [each for each in accepted if not code_accepts(model, each)][:5]


@pytest.mark.parametrize("field", ["user_id", "timestamp"])
def test_ids_and_times_that_the_code_accepts_the_schema_accepts(field):
    validator = Draft7Validator(documents()["checkin.schema.json"])
    for position in ({}, {"lat": 1, "lon": 2}):
        for value in (*TIMES, *IDS, *SCALARS):
            message = {"user_id": "u", "poi_id": "p", "timestamp": WHEN, **position, field: value}
            assert validator.is_valid(message) == code_accepts(CheckIn, message), value
