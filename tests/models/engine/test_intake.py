"""Whatever a record holds, it becomes work or a refusal with a reason, and the next one is read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur import CheckIn
from flaneur.models.events.admission import objection
from flaneur.models.events.changes import CheckIns, Events
from flaneur.models.events.intake import read_checkins, read_places
from flaneur.models.limits import MAX_RECORD_BYTES
from tests.models.engine.support import DAY, MONDAY, unlocated, visit


def record(**fields):
    return json.dumps(visit("u", "p") | fields).encode()


def read(*values):
    return read_checkins(values, [1000 * MONDAY] * len(values))


GOOD, FORGET = record(), b'{"type": "forget", "user_id": 7}'
BAD = {
    "tombstone": (None, "tombstone", "no value"),
    "empty": (b"", "invalid_json", "JSON"),
    "not UTF-8": (GOOD.replace(b'"u"', b'"\xff"'), "invalid_utf8", "UTF-8"),
    "cut short": (GOOD[:-1], "invalid_json", "JSON"),
    "two objects": (GOOD + b"," + GOOD, "invalid_json", "JSON"),
    "half a character": (record(user_id="\ud800"), "invalid_json", "JSON"),
    "deeply nested": (b"[" * 100_000, "invalid_json", "recursion"),
    "a list": (b"[1]", "invalid", "object"),
    "too large": (record(note="x" * MAX_RECORD_BYTES), "too_large", "limit"),
    "no user": (b'{"poi_id": "p", "timestamp": 5}', "invalid", "user_id"),
    "blank id": (record(user_id=""), "invalid", "user_id"),
    "oversized id": (record(poi_id="p" * 257), "invalid", "poi_id"),
    "fractional id": (record(poi_id=1.5), "invalid", "poi_id"),
    "true as an id": (record(user_id=True), "invalid", "user_id"),
    "NaN": (record(lat=float("nan")), "invalid", "lat"),
    "infinity": (record(lon=float("inf")), "invalid", "lon"),
    "past the pole": (record(lat=90.001), "invalid", "lat"),
    "past the antimeridian": (record(lon=-180.001), "invalid", "lon"),
    "half a position": (record(lon=None), "invalid", "together"),
    "numbered category": (record(category=[1]), "invalid", "category"),
    "too many categories": (record(category=["c"] * 17), "invalid", "category"),
    "no time": (record(timestamp=None), "invalid", "timestamp"),
    "unreadable time": (record(timestamp="noon"), "invalid", "timestamp"),
    "before 1970": (record(timestamp=-1), "invalid", "1970"),
    "year one": (record(timestamp="0001-01-01T00:00:00"), "invalid", "1970"),
    "year 9999": (record(timestamp="9999-12-31T23:59:59"), "future", "future"),
    "just over a day ahead": (record(timestamp=MONDAY + DAY + 1), "future", "future"),
    "wall clock with no position": (
        record(timestamp="2024-03-04T12:00:00", lat=None, lon=None),
        "invalid",
        "needs lat and lon",
    ),
    "unknown type": (record(type="visit"), "invalid", "type"),
    "forget nobody": (b'{"type": "forget"}', "invalid", "user_id"),
}


@pytest.mark.parametrize(("value", "code", "words"), BAD.values(), ids=BAD)
def test_a_bad_record_is_refused_and_its_neighbours_are_kept(value, code, words):
    [(work, end)], [refusal] = read(record(poi_id="before"), value, record(poi_id="after"))
    assert (list(work.poi_id), end) == (["before", "after"], 3)
    assert (refusal.index, refusal.code) == (1, code)
    assert words in refusal.reason
    assert "40.72" not in refusal.reason
    assert read(value) == ([], [refusal._replace(index=0)])


def test_refusals_keep_their_index_in_a_long_batch():
    values = [record(poi_id=n) for n in range(1000)]
    spoilt = dict(zip(range(0, 1000, 25), BAD.values(), strict=False))
    for index, (value, _, _) in spoilt.items():
        values[index] = value
    [(work, _)], refusals = read(*values)
    assert [each[:2] for each in refusals] == [(i, code) for i, (_, code, _) in spoilt.items()]
    assert list(work.poi_id) == [str(n) for n in range(1000) if n not in spoilt]


@pytest.mark.parametrize(
    "timestamp",
    [
        MONDAY + 0.9,
        1000 * MONDAY + 999,
        str(MONDAY),
        "2024-03-04T17:00:00Z",
        "2024-03-04T12:00:00.5-05:00",
        "2024-03-04T12:00:00",
    ],
)
def test_every_spelling_of_an_instant_is_the_same_second(timestamp):
    [(work, _)], _ = read(GOOD, record(timestamp=timestamp))
    assert work.time.tolist() == [MONDAY, MONDAY]


def test_the_first_and_last_seconds_allowed_are_accepted():
    [(work, _)], _ = read(record(timestamp=0), record(timestamp=MONDAY + DAY))
    assert work.time.tolist() == [0, MONDAY + DAY]


def test_unknown_fields_are_ignored():
    [(work, _)], refusals = read(record(mood={"a": [1]}, name="forget"), record(type="checkin"))
    assert (len(work.time), refusals) == (2, [])


def test_events_of_different_types_are_one_piece_of_work():
    [(work, end)], _ = read(record(type="like"), GOOD, record(type="merge", into="v"), GOOD)
    assert (len(work.checkins.time), list(work.sent), end) == (2, ["like", "merge"], 4)
    assert work.user_ids == ["u", "v"]


def test_a_forget_splits_the_batch_and_each_piece_says_where_it_ends():
    pieces, _ = read(GOOD, None, FORGET, FORGET, GOOD, GOOD, None)
    ends = [(type(work), end) for work, end in pieces]
    assert ends == [(CheckIns, 1), (Events, 4), (CheckIns, 7)]
    assert pieces[1][0].user_ids == ["7"]


@pytest.mark.parametrize("spelling", [b"forget", rb"\u0066orget"])
def test_a_forget_with_a_checkins_fields_is_neither(spelling):
    [], [refusal] = read(record(type="?").replace(b"?", spelling))
    assert "undo" in refusal.reason


def test_an_empty_batch_is_no_work():
    assert read() == read_places([]) == ([], [])


_anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
_changes = st.dictionaries(st.sampled_from([*CheckIn.model_fields, "type"]), _anything, max_size=2)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=9) | _changes.map(lambda fields: record(**fields)), max_size=6))
def test_ingest_accepts_exactly_what_a_client_would_send(values):
    def is_sound(value):
        try:
            return objection(CheckIn.model_validate_json(value), MONDAY) is None
        except ValueError:
            return False

    pieces, refusals = read(*values)
    assert [each.index for each in refusals] == [i for i, v in enumerate(values) if not is_sound(v)]
    assert sum(len(work.time) for work, _ in pieces) == len(values) - len(refusals)


def test_a_client_objects_to_a_wall_clock_time_with_no_position():
    checkin = CheckIn(**unlocated("u", "p", timestamp="2024-03-04T12:00:00"))
    assert "needs lat and lon" in objection(checkin, MONDAY)


def test_bad_places_are_refused_by_index():
    values = [None, b'{"poi_id": 1}', b'{"poi_id": 2, "lat": 3}', b"{"]
    [(work, end)], refusals = read_places(values)
    assert ([place.poi_id for place in work.places], end) == (["1"], 4)
    assert [each[:2] for each in refusals] == [
        (0, "tombstone"),
        (2, "invalid"),
        (3, "invalid_json"),
    ]
