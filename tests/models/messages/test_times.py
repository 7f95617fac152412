"""Timestamps on the topics, and numpy's values in messages."""

import json
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from flaneur import CheckIn, Query

TEN = datetime(2024, 5, 3, 10, tzinfo=UTC)
SECOND = int(TEN.timestamp())


def on_topic(timestamp):
    record = json.dumps({"user_id": "u", "poi_id": "p", "timestamp": timestamp})
    return CheckIn.model_validate_json(record).timestamp


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        ("20240501", datetime(2024, 5, 1)),
        ("20240503100000", TEN.replace(tzinfo=None)),
        ("20240503T1000Z", TEN),
        ("20240503T120000+0200", TEN),
        ("2024-05-03 06:00:00-04", TEN),
        ("2024-05-03 10:00:00 UTC", TEN),
        ("2024-05-03T10:00:00.000000UTC", TEN),
        ("2024-05-03 10:00:00 +0000 UTC", TEN),
        ("1971-02-03T00:00:00Z", datetime(1971, 2, 3, tzinfo=UTC)),
        *((kind(SECOND * 1000**n), TEN) for n in range(4) for kind in (int, str, float)),
    ],
)
def test_spellings(timestamp, expected):
    assert on_topic(timestamp) == expected


@pytest.mark.parametrize(
    "timestamp", [19844, "19844", 45413.5, 20240501, 202405031000, "20241301", True, [1], 1e300]
)
def test_what_would_be_misread_is_refused(timestamp):
    with pytest.raises(ValidationError, match="count of days"):
        on_topic(timestamp)


@settings(derandomize=True, deadline=None)
@given(st.floats() | st.integers() | st.text("0123456789-:+.TZ UC", max_size=30))
def test_any_value_is_a_time_or_a_plain_error(timestamp):
    try:
        assert isinstance(on_topic(timestamp), datetime)
    except ValidationError as error:
        assert error.error_count() == 1


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        (np.int64(SECOND), TEN),
        (np.float64(SECOND), TEN),
        (pd.Timestamp(TEN), TEN),
        (date(1975, 1, 2), datetime(1975, 1, 2)),
        *((np.datetime64("2024-05-03", u), datetime(2024, 5, 3)) for u in ("D", "s", "us", "ns")),
    ],
)
@pytest.mark.filterwarnings("error")
def test_numpy_values_are_taken_as_pythons_are(timestamp, expected):
    checkin = CheckIn(
        user_id=np.int64(7),
        poi_id=np.str_("p"),
        timestamp=timestamp,
        lat=np.float32(40.5),
        lon=np.int32(-74),
        category=np.array(["Bar", "Pub"]),
    )
    plain = {"user_id": "7", "poi_id": "p", "lat": 40.5, "lon": -74, "category": ["Bar", "Pub"]}
    assert checkin == CheckIn(**plain, timestamp=expected)
    assert CheckIn.model_validate_json(checkin.model_dump_json()) == checkin


def test_a_query_takes_numpy_values_but_no_missing_time():
    query = Query(k=np.int64(3), beta=np.float32(0.5), exclude_poi_ids=np.array([1, 2]))
    assert (query.k, query.beta, query.exclude_poi_ids) == (3, 0.5, ["1", "2"])
    for missing in (pd.NaT, np.datetime64("NaT", "s")):
        with pytest.raises(ValidationError):
            CheckIn(user_id="u", poi_id="p", timestamp=missing)
