"""One position from a geometry: WKT, WKB, GeoJSON, a shapely object or named coordinates."""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from flaneur.models.tables.columns import plain

MAX_WKT_MEMBERS = 200
"""GEOS recurses into collections without limit, and a deep one would end the process."""

_WKT = re.compile(
    r"\s*(?:SRID=\d+;)?\s*((?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)"
    r"\s*(?:Z|M|ZM)?\s*(?:\(|EMPTY).*)",
    re.IGNORECASE | re.DOTALL,
)
_HEX_WKB = re.compile(
    r"(?:\\x|0x)?((?:010[1-7]0000[02468ace]0|00[02468ace]000000[1-7])[0-9a-f]{32,})", re.IGNORECASE
)
_AXES = [
    ("lat", "lon"),
    ("lat", "lng"),
    ("lat", "long"),
    ("latitude", "longitude"),
    ("y", "x"),
]
_USUAL_NAMES = ("geometry", "geom", "thegeom", "wkt", "wkb", "location", "position", "center")
_UNREADABLE = "is not a geometry in WKT, WKB or GeoJSON"


def is_geometry(cell: Any) -> bool:
    """Whether a cell looks like one, without reading it all."""
    if isinstance(cell, str):
        spelt = cell.startswith("{") and re.search('"(coordinates|lat|latitude)"', cell[:200])
        return bool(spelt or _WKT.match(cell[:100]) or _HEX_WKB.match(cell[:100]))
    if isinstance(cell, bytes):
        return len(cell) >= 21 and 1 <= _wkb_type(cell, 0)[0] <= 7
    if isinstance(cell, Mapping):
        typed = "type" in cell and ("coordinates" in cell or "geometries" in cell)
        return typed or any(lat in cell and lon in cell for lat, lon in _AXES)
    return hasattr(cell, "geom_type")


def position(cell: Any) -> tuple[Any, Any]:
    """The latitude and longitude of a point on the geometry, or two Nones if it is empty."""
    if isinstance(cell, str) and cell.startswith("{"):
        try:
            cell = orjson.loads(cell)
        except orjson.JSONDecodeError:
            raise ValueError(_UNREADABLE) from None
    if cell is None:
        return None, None
    if isinstance(cell, Mapping):
        for lat, lon in _AXES:
            if lat in cell and lon in cell:
                return cell[lat], cell[lon]
    match cell:
        case {"type": "Point", "coordinates": [int() | float() as x, int() | float() as y, *_]}:
            return _in_degrees(x, y)
    return _on_surface(cell)


def _on_surface(cell: Any) -> tuple[Any, Any]:
    import numpy as np  # Slow to load, and most files need neither.
    import shapely

    try:
        with np.errstate(all="ignore"):
            point = shapely.point_on_surface(_shape(cell))
    except (shapely.errors.ShapelyError, ValueError, TypeError, NotImplementedError):
        raise ValueError(_UNREADABLE) from None
    return (None, None) if point is None or point.is_empty else _in_degrees(point.x, point.y)


def _shape(cell: Any) -> Any:
    import shapely

    if isinstance(cell, Mapping):
        return shapely.from_geojson(orjson.dumps(cell))
    if isinstance(cell, str) and (hexadecimal := _HEX_WKB.fullmatch(cell)):
        cell = bytes.fromhex(hexadecimal[1])
    if isinstance(cell, bytes):
        return shapely.from_wkb(_first_member(cell))
    if isinstance(cell, str) and (wkt := _WKT.fullmatch(cell)):
        if len(re.findall("[A-Za-z]{5,}", cell)) <= MAX_WKT_MEMBERS:
            return shapely.from_wkt(wkt[1])
    elif isinstance(cell, shapely.Geometry):
        return cell
    raise ValueError


def _first_member(wkb: bytes) -> bytes:
    """The first point, line or polygon, found without the recursion that GEOS would use."""
    at = 0
    while True:
        kind, header = _wkb_type(wkb, at)
        if 1 <= kind <= 3 or (4 <= kind <= 7 and wkb[at + header : at + header + 4] == bytes(4)):
            return wkb[at:]
        if not 4 <= kind <= 7:
            raise ValueError
        at += header + 4


def _wkb_type(wkb: bytes, at: int) -> tuple[int, int]:
    """The type at this offset without its dimensions, or 0, and the length of its header."""
    if len(wkb) < at + 5 or wkb[at] > 1:
        return 0, 0
    [code] = struct.unpack_from("<I" if wkb[at] else ">I", wkb, at + 1)
    has_srid, kind = code & 0x2000_0000, code & 0x1FFF_FFFF
    return (kind % 1000 if kind < 4000 else 0), 9 if has_srid else 5


def _in_degrees(x: float, y: float) -> tuple[float, float]:
    if not (abs(x) <= 180 and abs(y) <= 90):
        raise ValueError("is not longitude then latitude in degrees; convert it to EPSG:4326")
    return y, x


def geometry_column(header: Sequence[str], samples: Sequence[Any]) -> int | None:
    """The position of a table's geometry, given a value of each column."""
    found = [i for i, cell in enumerate(samples) if header[i] and is_geometry(cell)]
    if len(found) > 1:
        usual = [i for name in _USUAL_NAMES for i in found if plain(header[i]) == name]
        if not usual:
            raise ValueError(f"{' and '.join(repr(header[i]) for i in found)} hold geometries")
        return usual[0]
    return found[0] if found else None
