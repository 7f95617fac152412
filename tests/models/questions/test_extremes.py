"""Valid but extreme queries are answered or refused by name, on full and empty engines."""

import json

import pytest

from flaneur import QueryError
from tests.models.questions.support import HERE, NOON, checkin, ids, reproducible

POLES = [{"lat": 90, "lon": 0}, {"lat": -90, "lon": 180}, {"lat": 0, "lon": -180}]
BOXES = [
    [-180, -90, 180, 90],
    [180, -90, -180, 90],
    [180, 90, 180, 90],
    [-180, -90, -180, -90],
    [-73.99, 40.73, -73.99, 40.73],
    [0.1, -90, 0, 90],
]
SHARED = [
    {},
    *POLES,
    *(where | {"radius_km": km} for where in (*POLES, HERE) for km in (1e-300, 1e300)),
    *({"bbox": box} | where for box in BOXES for where in ({}, POLES[1])),
    {"categories": [], "exclude_categories": [], "exclude_poi_ids": [], "where": {}, "boost": []},
    {"categories": ["nothing"], "one_per": "nothing", "where": {"a": [], "b": {}}},
    {"boost": [{"factor": 2, name: []} for name in ("poi_ids", "categories")]},
    {"boost": [{"factor": 1e6, "categories": ["Park"]}] * 20},
    {"boost": [{"factor": 1e-6, "where": {}}] * 20},
    {"user_id": None, "user_ids": [f"local{n}" for n in range(20)], **HERE},
    {"beta": 1, "variety": 1, "open": "known", "one_per": "price"},
    {"city": "Manhattan", "categories": ["Food"], "exclude_categories": ["Bar"], "one_per": "price"}
    | {"where": {"price": 1}, "boost": [{"factor": 2, "where": {"price": 1}}]},
]
TIMES = [0, "1970-01-01T00:00:00", "2105-12-31T23:59:59Z", "0001-01-01T00:00", "9999-12-31T23:59Z"]
LISTS = [
    {"poi_ids": [], "explain": []},
    {"k": 500, "explore": 1, "explain": ["pole 0", "Bar 0", "Bar 0"]},
    {"k": 1, "similar_to": "pole 0", "from_poi_id": "pole 1", "explain": ["pole 2"]},
]
PLANS = [{"hours": 0.25, "stops": 12, "max_km": 1e-300}, {"hours": 24, "stops": 12, "max_km": 100}]


def answered(call, **query):
    try:
        reply = call(**query)
    except QueryError as error:
        assert error.code in ("invalid_query", "unknown_place", "unknown_city"), query
        return False
    json.dumps(reply.model_dump(), allow_nan=False)
    assert len(set(ids(reply))) == len(ids(reply))
    return True


@pytest.fixture(params=["empty", "poles", "town"])
def recommender(request, town):
    if request.param == "empty":
        return reproducible()
    engine = town if request.param == "town" else reproducible()
    about = {"category": "Park", "hours": "Jan-Nov 08:00-20:00; PH off", "attributes": {"price": 1}}
    engine.update_places([{"poi_id": f"pole {n}"} | at | about for n, at in enumerate(POLES)])
    engine.learn([checkin("local1", "pole 1", NOON - 10**8)])
    return engine


def test_extreme_places_and_filters(recommender):
    count = 0
    for fields in SHARED:
        query = {"user_id": "local1"} | fields
        count += sum(answered(recommender.recommend, **query, **f, timestamp=NOON) for f in LISTS)
        count += sum(answered(recommender.plan, **query, **f, start=NOON) for f in PLANS)
    assert count >= 4 * (len(SHARED) - 1)


def test_extreme_times(recommender):
    for time in TIMES:
        for where in ({}, HERE, *POLES):
            answered(recommender.recommend, user_id="local1", timestamp=time, **where)
            answered(recommender.plan, user_id="local1", start=time, hours=24, **where)
