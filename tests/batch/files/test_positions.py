import json
import struct

import pytest
import shapely

from flaneur.batch.files.options import FileError
from tests.support.files import json_lines, pandas_csv, parquet

VISIT = {"user_id": "u", "poi_id": "p", "timestamp": 1_700_000_000}
HERE = {"lat": 40.75, "lon": -74.0}
POINT = shapely.Point(-74, 40.75)
SQUARE = shapely.box(-74.5, 40.5, -73.5, 41)


@pytest.mark.parametrize(
    "cell",
    [
        "POINT (-74.0 40.75)",
        "SRID=4326;point z(-74 40.75 12)",
        SQUARE.wkt,
        shapely.to_wkb(shapely.set_srid(POINT, 4326), hex=True, include_srid=True),
        shapely.to_wkb(shapely.MultiPolygon([SQUARE]), byte_order=0),
        shapely.to_geojson(SQUARE),
        {"type": "Point", "coordinates": [-74, 40.75]},
        {"latitude": 40.75, "longitude": -74.0},
        {"x": -74.0, "y": 40.75},
    ],
    ids=range(9),
)
def test_a_geometry_gives_the_position_whatever_its_column_is_called(read, cell):
    row = VISIT | {"where": cell}
    assert read(parquet([row])) == ([VISIT | HERE], {})
    assert not read.notes and not read.ignored
    if isinstance(cell, str):
        assert read(pandas_csv(row)) == read(json_lines(row)) == ([VISIT | HERE], {})


def test_the_position_of_a_courtyard_building_is_on_the_building(read):
    ring = SQUARE.difference(POINT.buffer(0.1))
    [visit], _ = read(json_lines(VISIT | {"geometry": json.loads(shapely.to_geojson(ring))}))
    assert ring.contains(shapely.Point(visit["lon"], visit["lat"]))


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("POINT (583000 4507000)", "EPSG:4326"),
        ("POINT (-74", "not a geometry"),
        ("GEOMETRYCOLLECTION(" * 50_000, "not a geometry"),
        ((b"\1" + struct.pack("<II", 7, 1)).hex() * 50_000, "not a geometry"),
    ],
    ids=range(4),
)
def test_a_bad_geometry_is_a_bad_row(read, cell, reason):
    cells = [POINT.wkt, cell, "POINT EMPTY", None]
    messages, bad = read(json_lines(*(VISIT | {"geom": each} for each in cells)))
    assert [message["lat"] for message in messages] == [40.75, None, None]
    assert reason in bad[2]


def test_two_geometries_need_a_choice(read):
    table = pandas_csv(VISIT | {"pickup": "POINT (1 2)", "dropoff": POINT.wkt})
    with pytest.raises(FileError, match="--column geometry=NAME"):
        read(table)
    assert read(table, columns={"geometry": "dropoff"})[0] == [VISIT | HERE]


def test_a_file_with_no_position_says_so(read):
    assert read(pandas_csv(VISIT | {"north": 40.75, "east": -74}))[0] == [VISIT]
    assert "No row gives a position" in read.notes
