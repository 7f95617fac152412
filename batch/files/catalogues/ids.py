"""Ids for places that their publisher gave none."""

import hashlib
import unicodedata
from collections.abc import Mapping
from typing import Any

from flaneur.batch.files import cells
from flaneur.batch.files.formats.source import Block
from flaneur.batch.files.kinds import PLACES
from flaneur.batch.files.options import Notes
from flaneur.models.tables.columns import recognise

_MADE = "Made ids from name and position for {} places that have none."


def with_ids(block: Block, chosen: Mapping[str, str], notes: Notes) -> Block:
    """The block with a `poi_id` column that has no gaps."""
    found = recognise(block.header, PLACES.names, chosen)
    given, *facts = (
        block.columns[found[field]] if field in found else [None] * len(block.lines)
        for field in ("poi_id", "name", "lat", "lon")
    )
    ids = list(given)
    for row, fact in enumerate(zip(*facts, strict=True)):
        if cells.present(ids[row]) is None:
            ids[row] = _made_id(*fact)
            notes[_MADE] += isinstance(ids[row], str)
    return block.with_columns({"poi_id": ids}, [found["poi_id"]] if "poi_id" in found else [])


def _made_id(name: Any, lat: Any, lon: Any) -> str | ValueError:
    """The same whatever the file's order, the name's case, or the digits past about a metre."""
    try:
        point = [f"{round(float(cells.degrees(axis)), 5) + 0.0:.5f}" for axis in (lat, lon)]
        words = unicodedata.normalize("NFC", str(cells.text(name) or "")).casefold().split()
        return hashlib.blake2b(" ".join([*point, *words]).encode(), digest_size=10).hexdigest()
    except (TypeError, ValueError, OverflowError):
        reason = lat if isinstance(lat, ValueError) else "there is no position to make one from"
        return ValueError(f"is empty, and {reason}")
