"""JSON documents, envelopes and nested values."""

import json

import pytest

from flaneur.batch.files.options import FileError
from tests.support.files import json_lines, pandas_csv, parquet

VISIT = {"user_id": "u", "poi_id": "p", "timestamp": 1_700_000_000}
VISITS = [VISIT | {"user_id": f"u{n}", "name": "]}" * n} for n in range(1, 30)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [list, lambda rows: {"took": 1.25, "data": rows, "next": None}])
def test_an_array_is_read_across_chunks(read, small_chunks, wrap, indent):
    assert read(json.dumps(wrap(VISITS), indent=indent)) == (VISITS, {})


def test_indented_objects_one_after_another(read):
    assert read("\n".join(json.dumps(visit, indent=2) for visit in VISITS)) == (VISITS, {})


def test_a_row_with_a_list_of_its_own_is_still_a_row(read):
    assert read(json_lines(*[VISIT | {"items": [{"sku": 1}]}] * 2)) == ([VISIT] * 2, {})


def test_an_array_on_one_line_may_be_longer_than_a_line(read):
    assert len(read(json.dumps([VISIT | {"note": "x" * 1000}] * 1500))[0]) == 1500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(VISITS, indent=1)[:-40], "cut short"),
        ('[\n{"a": 1},\n{oops}]', "line 3: the JSON is damaged"),
        ('[{"a":' + "[" * 100_000, "too deep"),
    ],
    ids=range(3),
)
def test_a_damaged_document_gets_one_message(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


def test_bad_records_are_numbered(read):
    assert read(json.dumps([VISIT, 5, VISIT])) == ([VISIT] * 2, {2: "is not a JSON object"})


@pytest.mark.parametrize("prefix", ["", "payload."])
def test_debezium(read, prefix):
    changes = [
        {"op": "c", "before": None, "after": {"who": "u", "venue_id": "p"}, "ts_ms": 17 * 10**11},
        {"op": "d", "before": {"who": "u", "venue_id": "p"}, "after": None, "ts_ms": 17 * 10**11},
    ]
    content = json_lines(*({"schema": {}, "payload": c} if prefix else c for c in changes))
    columns = {"user_id": f"{prefix}after.who", "timestamp": f"{prefix}ts_ms"}
    messages, bad = read(content, columns=columns)
    assert messages == [VISIT]
    assert "deletion" in bad[2]


@pytest.mark.parametrize("save", [json_lines, pandas_csv, lambda row: parquet([row])])
def test_a_column_option_reaches_nested_values(read, save):
    row = {"e": {"who": "u", "stops": [{"at": "q"}, {"at": "p"}]}, "time": 1_700_000_000}
    columns = {"user_id": "e.who", "poi_id": "e.stops[1].at"}
    assert read(save(row), columns=columns) == ([VISIT], {})
    assert not read.ignored
    with pytest.raises(FileError, match=r"no 'e\.name'"):
        read(save(row), columns=columns | {"name": "e.name"})


def test_nested_values_with_usual_names_need_no_option(read):
    venue = {"id": "p", "name": "Tap", "location": {"lat": 1.5, "lng": 2.5}}
    row = {"user": {"id": "u", "name": "Ann"}, "venue": venue, "createdAt": 1_700_000_000}
    expected = VISIT | {"name": "Tap", "lat": 1.5, "lon": 2.5}
    assert read(json_lines(row), columns={"geometry": "venue.location"}) == ([expected], {})
