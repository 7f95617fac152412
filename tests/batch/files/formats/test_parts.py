"""Folders and zip archives."""

import gzip
import tracemalloc
import zipfile

import pytest

from flaneur.batch.files.export import is_export, write_export
from flaneur.batch.files.options import FileError
from tests.support.files import parquet, zipped

VISIT = {"user_id": "u", "poi_id": "p", "timestamp": 1_700_000_000}
TABLE = "user,poi,time\nu,p,1700000000\n"
SPARK = {
    "city=S%C3%A3o Paulo/part-0.parquet": parquet([VISIT]),
    "city=S%C3%A3o Paulo/.part-0.parquet.crc": b"\0",
    "city=__HIVE_DEFAULT_PARTITION__/part-0.parquet": parquet([VISIT | {"user_id": "v"}]),
    "_SUCCESS": b"",
    "_temporary/part-9.parquet": b"PAR1",
}


def folder_of(members, folder):
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_folder_of_parts_gives_its_partitions_as_columns(read, tmp_path):
    expected = [VISIT | {"city": "São Paulo"}, VISIT | {"user_id": "v", "city": None}]
    assert read(folder_of(SPARK, tmp_path / "out")) == read(zipped(SPARK)) == (expected, {})
    assert not is_export(tmp_path / "out")


def test_a_partition_never_replaces_a_column(read, tmp_path):
    part = parquet([{"user_id": "u", "poi_id": "p", "created_at": 1_700_000_000}])
    assert read(folder_of({"date=2023-11-14/0.parquet": part}, tmp_path / "out"))[0] == [VISIT]


def test_an_unfinished_export_is_not_taken_for_parts(tmp_path):
    write_export(tmp_path, [VISIT], [], [])
    for name in ("manifest.json", "erasures.jsonl"):
        (tmp_path / name).unlink()
    assert is_export(tmp_path)


def test_a_zip_is_read_without_its_documents(read):
    members = {"a/visits.csv": TABLE, "a/more.csv.gz": gzip.compress(TABLE.encode())}
    members |= {"a/dataset_readme.txt": "Hello", "LICENSE": "MIT", "__MACOSX/a/._visits.csv": "\0"}
    assert read(zipped(members)) == ([VISIT] * 2, {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"[Content_Types].xml": "<"}), "save the sheet as CSV"),
        (zipped({"pois.shp": "x"}), "shapefile"),
        (zipped({"_delta_log/0.json": "{}", "0.parquet": "x"}), "deleted rows"),
        (zipped({"README.md": "x"}), "no data file"),
        (zipped({"in.zip": zipped({"a.csv": TABLE})}), "in.zip: .* unzip it"),
        (zipped({"a.csv": TABLE}, zipfile.ZIP_BZIP2), "Deflate"),
        (zipped({"a.csv": TABLE})[:-9], "damaged"),
        (zipped({"a.csv": TABLE}, zipfile.ZIP_STORED).replace(b"u,p", b"v,p"), "damaged"),
    ],
    ids=range(8),
)
def test_an_unreadable_zip_names_the_cause(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("start", "megabytes", "message"),
    [(b"", 65, "over 200 times"), (b"", 40, "line 1 is over"), (b'[{"a":"', 40, "value is over")],
)
def test_a_small_zip_does_not_fill_memory(read, start, megabytes, message):
    bomb = zipped({"a": start + b"x" * (megabytes << 20)})
    tracemalloc.start()
    try:
        with pytest.raises(FileError, match=message):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()
