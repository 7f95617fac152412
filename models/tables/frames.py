"""A pandas, polars or Arrow frame as the fields of messages. NaN and NaT are missing values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from flaneur.models.messages.base import Message, from_numpy
from flaneur.models.tables.columns import plain, promises_utc, recognise, usual_names, value_type
from flaneur.models.tables.geometry import geometry_column, position

Fields = dict[str, list[Any]]
"""Each field's values, with None for a missing one."""

SLICE_ROWS = 20_000
_SMALLEST_EPOCH = 10**8


class Frame(Protocol):
    """A table of any library that can hand it to Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def is_frame(given: Any) -> bool:
    """Whether it is a table, eager or lazy. A series of dicts is not."""
    has_columns = hasattr(type(given), "columns") or hasattr(type(given), "schema")
    return (has_columns and hasattr(given, "__arrow_c_stream__")) or hasattr(
        given, "collect_schema"
    )


def slices(frame: Any, models: Sequence[type[Message]]) -> Iterator[Fields]:
    """The columns that these messages have, by any of the names that a file may give them."""
    table = _table(frame)
    header = [str(name) for name in table.columns]
    owners = {field: model for model in reversed(models) for field in model.model_fields}
    names = {field: usual_names(model)[field] for field, model in owners.items()}
    found = recognise(header, names, {})
    required = [name for name, field in models[0].model_fields.items() if field.is_required()]
    if missing := [f for f in required[: 1 if "type" in found else None] if f not in found]:
        raise ValueError(f"the frame has no column for {' or '.join(missing)}, only {header[:30]}")
    plains = list(map(plain, header))
    for at in found.values():
        if plains.count(plains[at]) > 1:
            raise ValueError(f"two of the frame's columns are named {header[at]!r}; rename one")
    geometry = None
    if found.keys().isdisjoint(("lat", "lon")):
        samples = (table[:, at].drop_nulls().head(1).to_list() for at in range(len(header)))
        geometry = geometry_column(header, [first[0] if first else None for first in samples])

    for start in range(0, len(table), SLICE_ROWS):
        part = table[start : start + SLICE_ROWS]
        fields = {
            field: _values(part[:, at], value_type(owners[field], field) == "id", header[at])
            for field, at in found.items()
        }
        if geometry is not None:
            points = list(map(position, _values(part[:, geometry], False, "")))
            fields["lat"], fields["lon"] = map(list, zip(*points, strict=True))
        yield fields


def rows(fields: Fields) -> list[dict[str, Any]]:
    """A dict for each row, without its missing values."""
    made = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    for field, values in fields.items():
        for row, value in zip(made, values, strict=True) if None in values else ():
            if value is None:
                del row[field]
    return made


def messages(given: Any, models: Sequence[type[Message]]) -> Iterable[Any]:
    """A frame's rows as dicts, or any other iterable as it is."""
    if not is_frame(given):
        return given
    return (row for fields in slices(given, models) for row in rows(fields))


def without_missing(message: Any) -> Any:
    """A row that was taken out of a frame, without its NaN and NaT and with Python's own types."""
    if not isinstance(message, Mapping):
        return message
    return {
        name: without_missing(value) if name == "attributes" else from_numpy(value)
        for name, value in message.items()
        if not _is_missing(value)
    }


def _is_missing(value: Any) -> bool:
    kind = type(value).__name__
    numeric = isinstance(value, float) or kind.startswith(("float", "datetime64"))
    return kind in ("NAType", "NaTType") or (numeric and bool(value != value))


def _table(frame: Any) -> Any:
    import narwhals as nw  # Slow to load, and the clients import this module.

    if nw.dependencies.is_pandas_dataframe(frame):
        # A named index, such as the times of a time series, is a column too.
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
    table = nw.from_native(frame, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        return table.collect()
    return table if isinstance(table, nw.DataFrame) else nw.from_arrow(frame, backend="pyarrow")


def _values(column: Any, is_id: bool, name: str) -> list[Any]:
    import narwhals as nw

    dtype, missing = column.dtype, column.is_null()
    if dtype.is_decimal() and not (is_id and dtype.scale == 0):
        column = column.cast(dtype := nw.Float64())
    if dtype.is_float():
        missing |= column.is_nan().fill_null(False)
    if isinstance(dtype, nw.Datetime):
        values = _times(column, utc=bool(dtype.time_zone) or promises_utc(name))
    elif dtype.is_float() or dtype in (nw.String, nw.Categorical, nw.Enum):
        # Each library is quickest by another way.
        is_polars = column.implementation.is_polars()
        values = column.to_list() if is_polars else column.to_numpy().tolist()
    elif dtype.is_numeric() or dtype == nw.Boolean:
        values = column.to_list()
        values = [str(value) for value in values] if is_id else values
    else:
        values = [without_missing(from_numpy(value)) for value in column.to_list()]
    for row in missing.to_numpy().nonzero()[0].tolist():
        values[row] = None
    return values


def _times(column: Any, utc: bool) -> list[Any]:
    """Instants as epoch seconds, which cost least. Other times are on the place's wall clock."""
    seconds = column.dt.timestamp("ms").fill_null(1000 * _SMALLEST_EPOCH).to_numpy() // 1000
    seconds = seconds.astype("int64")
    if not utc:
        return seconds.astype("datetime64[s]").tolist()
    if seconds.min() >= _SMALLEST_EPOCH:
        return seconds.tolist()
    return [f"{moment}Z" for moment in seconds.astype("datetime64[s]")]
