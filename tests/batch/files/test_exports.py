import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur.batch.files.export import read_export, write_export
from flaneur.batch.files.options import FileError

VISIT = {"user_id": "u", "poi_id": "p", "timestamp": "2012-04-03T18:00:09+00:00"}
ERASURE = {"type": "forget", "marker": {"key": "0" * 32, "digest": "1" * 32, "until": 5}}

awkward = ["=1+1", "+1", "-5", "@a", "'", "'=a", '"', "\t=", "\r", " a ", "NULL", '["a"]', "007"]
awkward += ["1E+10", "user_id", "flaneur_export", "a\nb", "a,b;c", "\0", "\ufeff"]
ids = st.sampled_from(awkward) | st.text(min_size=1, max_size=5)
texts = ids | st.just("")
facts = {"name": texts, "city": texts, "category": texts | st.lists(texts, min_size=2, max_size=3)}
position = {"lat": st.floats(-90, 90), "lon": st.floats(-180, 180)}
visits = st.fixed_dictionaries(
    {"user_id": ids, "poi_id": ids, "timestamp": st.just(VISIT["timestamp"]), **position},
    optional=facts,
)
places = st.fixed_dictionaries({"poi_id": ids}, optional=facts | {"closed": st.booleans()})


def messages(folder):
    values = (json.loads(value) for batch in read_export(folder) for value in batch.values)
    return [{k: v for k, v in message.items() if v is not None} for message in values]


@settings(derandomize=True, deadline=None)
@given(st.lists(visits, max_size=4), st.lists(places, max_size=4))
def test_an_export_reads_back_exactly_and_holds_no_formula(tmp_path_factory, visits, places):
    folder = tmp_path_factory.mktemp("export")
    write_export(folder, visits, places, [ERASURE])
    assert messages(folder) == [ERASURE, *places, *visits]
    for name in ("checkins.csv", "places.csv"):
        with (folder / name).open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                cells = [cell for column, cell in row.items() if column not in position]
                assert not any(cell.startswith(tuple("=+-@\t\r ")) for cell in cells)


def test_only_exports_lose_a_leading_apostrophe(read):
    assert read("poi_id,name\n'=p,'t Hoekje\n")[0] == [{"poi_id": "'=p", "name": "'t Hoekje"}]


def test_an_export_is_private_and_overwrites_nothing(tmp_path):
    write_export(tmp_path / "out", [VISIT], [], [])
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    with pytest.raises(FileError, match="not empty"):
        write_export(tmp_path / "out", [], [], [])


@pytest.mark.parametrize(
    ("lost", "message"), [("manifest.json", "not a finished export"), ("checkins.csv", "missing")]
)
def test_an_incomplete_export_is_refused_before_anything_is_read(tmp_path, lost, message):
    write_export(tmp_path, [VISIT], [], [ERASURE])
    (tmp_path / lost).unlink()
    with pytest.raises(FileError, match=message):
        next(read_export(tmp_path))


def test_a_shortened_export_is_noticed(tmp_path):
    write_export(tmp_path, [VISIT] * 2, [], [])
    table = tmp_path / "checkins.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(FileError, match="says 2"):
        messages(tmp_path)
