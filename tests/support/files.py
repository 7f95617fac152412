"""The same records in each file format."""

import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def json_lines(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def parquet(table, **options):
    """From a list of records, or a dict of columns."""
    table = pa.Table.from_pylist(table) if isinstance(table, list) else pa.table(table)
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def pandas_csv(*records):
    """Nested values as Python prints them."""
    return pd.DataFrame(records).to_csv(index=False)


def flattened_csv(*records):
    """Nested values in columns such as `hours.Monday`."""
    return pd.json_normalize(list(records)).to_csv(index=False)


def feature(properties, geometry=None, **more):
    geometry = geometry or {"type": "Point", "coordinates": [12.5, 55.75]}
    return {"type": "Feature", "properties": properties, "geometry": geometry, **more}


def geojson(*features, indent=None):
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=indent)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()
