"""JSON Lines and Parquet, and the rules shared with ingest."""

import gzip
import io
import json
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flaneur.batch.files.options import FileError
from flaneur.batch.files.reader import read_checkins
from flaneur.models.events import intake
from tests.support.files import json_lines as lines

VISIT = {"user_id": "007", "poi_id": "p", "timestamp": "2012-04-03T18:00:09+00:00"}
FORGET = {"type": "forget", "user_id": "007"}


def test_json_lines_keep_their_order_whatever_their_keys(read):
    renamed = {"userId": 8, "venueId": "p", "time": VISIT["timestamp"]}
    messages, bad = read(lines(VISIT, FORGET, "", "{oops", [1], renamed, {"poi_id": "p"}, VISIT))
    assert messages == [VISIT, FORGET, VISIT | {"user_id": "8"}, VISIT]
    assert list(bad) == [4, 5, 7]
    assert bad[7] == "no column for user_id or timestamp"


def test_json_values_are_taken_as_written(read):
    visit = VISIT | {"user_id": " NA ", "name": "None", "category": "['x']"}
    assert read(lines(visit)) == ([visit], {})


def test_json_null_clears_a_catalogue_field(read):
    places = [{"poi_id": "p", "name": None}, {"poi_id": "q", "closed": True}]
    assert read(lines(*places)) == (places, {})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_types(read, pack):
    table = {
        "userId": [7.0, 7.5, None],
        "venueId": pa.array(["007"] * 3).dictionary_encode(),
        "utcTimestamp": pa.array([1333476009_000000001] * 3, pa.timestamp("ns")),
        "latitude": [Decimal("40.5")] * 3,
        "longitude": [-74.25] * 3,
        "categories": [["Bar", "Pub"]] * 3,
    }
    pq.write_table(pa.table(table), buffer := io.BytesIO())
    messages, bad = read(pack(buffer.getvalue()))
    more = {"user_id": "7", "poi_id": "007", "lat": 40.5, "lon": -74.25, "category": ["Bar", "Pub"]}
    assert messages == [VISIT | more]
    assert list(bad) == [2, 3]
    with pytest.raises(FileError, match="Parquet"):
        read(pack(buffer.getvalue()[:-20]))


def test_objects_come_with_their_bad_rows_or_an_error(tmp_path):
    (path := tmp_path / "f").write_text(lines(VISIT, FORGET, VISIT | {"lat": 1}))
    bad = []
    assert [checkin.user_id for checkin in read_checkins(path, on_bad=bad.append)] == ["007"]
    assert [row.line for row in bad] == [2, 3]
    with pytest.raises(FileError, match="line 2"):
        list(read_checkins(path))


_soon = [(datetime.now(UTC) + timedelta(hours=h)).isoformat() for h in (1, 23, 26)]
_times = ["1969-12-31T23:00:00Z", "1970-01-01T05:00:00+09:00", "2012-04-03T14:00:09", *_soon]
_faults = st.sampled_from(
    [
        *({"timestamp": timestamp} for timestamp in _times),
        *({"lat": None}, {"lat": None, "lon": None}, {"lat": 91.0}, {"lon": True}),
        *({"user_id": ""}, {"poi_id": "p" * 257}, {"category": ["c"] * 17}, {"name": []}),
    ]
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(_faults, max_size=2), min_size=1, max_size=2), st.booleans())
def test_a_file_refuses_exactly_what_ingest_would(read, changes, located):
    base = VISIT | {"category": "c", "name": "n"} | ({"lat": 1.0, "lon": 2.0} if located else {})
    records = [base | dict(pair for each in some for pair in each.items()) for some in changes]
    values = [json.dumps(record).encode() for record in records]
    _, refusals = intake.read_checkins(values, [int(time.time() * 1000)] * len(values))
    assert list(read(lines(*records))[1]) == [refusal.index + 1 for refusal in refusals]
