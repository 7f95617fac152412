from datetime import datetime
from uuid import UUID

import pyarrow as pa
import pytest

from flaneur.batch.files.options import FileError
from flaneur.batch.files.reader import read_batches
from tests.support.files import parquet

VISIT = {"user_id": ["u"], "poi_id": ["p"], "timestamp": [1_700_000_000]}
NEW_YORK = {"lat": [40.72], "lon": [-74.0]}


def test_sparks_times_are_utc_and_other_naive_ones_are_local(read):
    table = VISIT | NEW_YORK | {"timestamp": [datetime(2024, 5, 1, 12)]}
    spark = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(spark)[0][0]["timestamp"] == "2024-05-01T12:00:00+00:00"
    assert read(spark, timezone="Asia/Tokyo")[0][0]["timestamp"] == "2024-05-01T12:00:00+09:00"
    assert read(parquet(table))[0][0]["timestamp"] == "2024-05-01T12:00:00"


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([2**31 - 1], pa.date32()),
        pa.array([2**62], pa.timestamp("us")),
        pa.array([{"at": 2**62}], pa.struct({"at": pa.timestamp("us")})),
        pa.array([0], pa.timestamp("us", "Mars/Olympus")),
        pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8())),
    ],
    ids=range(5),
)
def test_a_value_that_python_cannot_hold_matters_only_if_it_is_used(read, odd):
    messages, bad = read(parquet(VISIT | {"valid_to": odd}))
    assert (len(messages), bad) == (1, {})
    assert "cannot represent" in read(parquet(VISIT | {"name": odd}))[1][1]


def test_binary_ids_and_text(read):
    uuid = UUID("f81d4fae-7dec-41d0-a765-00a0c91e6bf6")
    table = {"user_id": [uuid.bytes, b"\xff\x01", b"ann"], "poi_id": [b"p"] * 3}
    table |= {"timestamp": VISIT["timestamp"] * 3, "category": ["Café".encode()] * 3}
    messages, _ = read(parquet(table))
    assert [message["user_id"] for message in messages] == [str(uuid), "ff01", "ann"]
    assert messages[0]["category"] == "Café"


def test_a_small_file_that_unpacks_hugely_is_refused(read, monkeypatch):
    monkeypatch.setattr("flaneur.batch.files.formats.parts.SMALL_BYTES", 1 << 20)
    with pytest.raises(FileError, match="unpacks to over 200 times"):
        read(parquet(VISIT | {"note": ["x" * (2 << 20)]}, compression="zstd"))
    with pytest.raises(FileError, match="10,000 values a cell"):
        read(parquet(VISIT | {"note": [[True] * 1_000_001]}))


def test_a_long_text_that_every_row_repeats_is_read_a_few_rows_at_a_time(tmp_path):
    notes = pa.DictionaryArray.from_arrays([0] + [1] * 1999, ["", "x" * (1 << 20)])
    table = {name: values * 2000 for name, values in VISIT.items()} | {"note": notes}
    (tmp_path / "f").write_bytes(parquet(table, compression="zstd", store_schema=False))
    assert len(next(read_batches(tmp_path / "f")).values) < 40
