"""The files of every user's list."""

import csv
import io
import json

from pyarrow import parquet

from flaneur import Item, Recommendation
from flaneur.batch.campaign import formats
from flaneur.batch.campaign.formats import FORMATS

USERS = ["=HYPERLINK(1)", "007", 'a,"b"\nc', "-5"]


def reply(user_id, places):
    item = {"name": "@home", "lat": -33.9, "lon": 1, "categories": ["+Bar", "Pub"], "reasons": []}
    item |= {"relevance": 1, "coverage_gain": 0, "attributes": {"price": 2}}
    figures = dict.fromkeys(
        ("model_version", "beta", "variety", "score", "coverage", "diversity"), 0
    )
    items = [Item(poi_id=f"p{n}", **item) for n in range(places)]
    return Recommendation(
        request_id=None, user_id=user_id, city=None, personalized=True, items=items, **figures
    )


PARTS = [[reply(user, 2) for user in USERS[:3]], [], [reply("nobody", 0), reply(USERS[3], 2)]]


def written(ending, parts=PARTS):
    file = io.BytesIO()
    FORMATS[ending].write(file, map(FORMATS[ending].encode, parts))
    return file.getvalue()


def test_csv_keeps_text_from_running_as_a_formula_and_numbers_as_numbers():
    rows = list(csv.DictReader(io.StringIO(written(".csv").decode(), newline="")))
    assert [row["user_id"] for row in rows[::2]] == ["'=HYPERLINK(1)", "007", 'a,"b"\nc', "'-5"]
    cells = [
        rows[1][name] for name in ("rank", "poi_id", "name", "categories", "lat", "attributes")
    ]
    assert cells == ["2", "p1", "'@home", "'+Bar; Pub", "-33.9", '{"price":2}']


def test_parquet_keeps_text_exactly_and_holds_one_row_group_at_a_time(monkeypatch):
    monkeypatch.setattr(formats, "_ROW_GROUP", 5)
    file = parquet.ParquetFile(io.BytesIO(written(".parquet")))
    rows = file.read().to_pylist()
    assert (file.num_row_groups, [row["user_id"] for row in rows[::2]]) == (2, USERS)
    assert (rows[0]["categories"], rows[0]["distance_km"]) == (["+Bar", "Pub"], None)
    assert parquet.read_table(io.BytesIO(written(".parquet", []))).schema == formats.COLUMNS


def test_json_lines_are_whole_replies():
    lines = [json.loads(line) for line in written(".jsonl").splitlines()]
    assert lines == [each.model_dump() for part in PARTS for each in part]
