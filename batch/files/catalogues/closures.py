"""Whether a place has closed for good, from a flag, a status or a date."""

from datetime import UTC, date, datetime
from typing import Any

from flaneur.batch.files import cells
from flaneur.batch.files.dates import readings
from flaneur.batch.files.kinds import CLOSING_DATES, OPEN_FLAGS
from flaneur.models.tables.columns import plain

_STATUSES = dict.fromkeys(["open", "operational", "operating", "active"], False) | dict.fromkeys(
    ["closed", "permanentlyclosed", "closedpermanently", "temporarilyclosed", "closedtemporarily"],
    True,
)


def read_closed(cell: Any, column: str) -> bool | None:
    """The column's name says whether true means open, and whether an empty cell does."""
    cell, name = cells.present(cell), plain(column)
    if cell is None:
        return False if name in CLOSING_DATES else None
    if isinstance(cell, str) and plain(cell) in _STATUSES:
        return _STATUSES[plain(cell)]
    days = readings(str(cell)[:10]).values() if isinstance(cell, date | str) else ()
    if days or name in CLOSING_DATES:
        return min(days, default=date.min) <= datetime.now(UTC).date()
    return cells.flag(cell) != (name in (*OPEN_FLAGS, "open"))
