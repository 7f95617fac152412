"""Brings values out of nested columns, and gathers flattened columns back into one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from flaneur.batch.files.cells import sample
from flaneur.batch.files.formats.source import Block
from flaneur.batch.files.lists import structure
from flaneur.models.tables.columns import Names, plain, recognise

_ABSENT: Any = object()


def reach(value: Any, path: str, absent: Any = None) -> Any:
    """The value at a path such as `addresses[0].locality`. With no index, a list's first."""
    for step in re.findall(r"[^.\[\]]+", path):
        value = structure(value)
        if isinstance(value, list):
            index = int(step) if re.fullmatch("[0-9]{1,9}", step) else None
            value = value[index or 0] if (index or 0) < len(value) else None
            if index is not None:
                continue
        if value is None or isinstance(value, ValueError):
            return value
        if not isinstance(value, Mapping):
            return absent
        if step not in value:
            step = next((key for key in value if plain(str(key)) == plain(step)), _ABSENT)
        if (value := value.get(step, _ABSENT)) is _ABSENT:
            return absent
    return value


def chosen_column(block: Block, name: str) -> tuple[int, Sequence[Any]] | None:
    """The position of the column that a `--column` names or reaches into, and the cells there."""
    if found := recognise(block.header, {"": []}, {"": name}):
        return found[""], block.columns[found[""]]
    for position, root in enumerate(block.header):
        if root and name.startswith((f"{root}.", f"{root}[")):
            cells = [reach(cell, name[len(root) :], _ABSENT) for cell in block.columns[position]]
            if any(cell is not _ABSENT for cell in cells):
                return position, [None if cell is _ABSENT else cell for cell in cells]
    return None


def with_chosen(block: Block, names: Iterable[str]) -> Block:
    """Adds a column for each path among the names."""
    paths = (name for name in names if name not in block.header and re.search(r"[.\[]", name))
    found = {name: column for name in paths if (column := chosen_column(block, name))}
    fresh = {n: c for n, c in found.items() if plain(block.header[c[0]]) != plain(n)}
    return block.with_columns({n: cells for n, (_, cells) in fresh.items()}) if fresh else block


def with_usual(block: Block, names: Names, chosen: Mapping[str, str]) -> Block:
    """Adds nested values with a usual name, as `venue.id` has, for fields that have no column."""
    objects = {
        position: first
        for position, column in enumerate(block.columns)
        if isinstance(first := sample(column), Mapping)
    }
    if not objects:
        return block
    flat = ["" if i in objects else name for i, name in enumerate(block.header)]
    found = recognise(flat, names, chosen).keys() | chosen.keys()
    paths = [(position, str(key)) for position, first in objects.items() for key in first]
    header = [f"{block.header[position]}.{key}".lstrip(".") for position, key in paths]
    lacking = {field: usual for field, usual in names.items() if field not in found}
    added, used = {}, []
    for index in recognise(header, lacking, {}).values():
        position, key = paths[index]
        added[header[index]] = [reach(cell, key) for cell in block.columns[position]]
        used.append(position)
    return block.with_columns(added, used) if added else block


def gathered(block: Block, root: str, read: Callable[[Any], Any]) -> Block:
    """Turns columns such as `hours.Monday` and `hours.Tuesday` into one of objects."""
    positions = [i for i, name in enumerate(block.header) if name.lower().startswith(f"{root}.")]
    if not positions or (root in block.header and sample(block.columns[block.header.index(root)])):
        return block
    objects: list[dict[str, Any]] = [{} for _ in block.lines]
    for position in positions:
        *steps, last = block.header[position].split(".")[1:]
        for into, cell in zip(objects, map(read, block.columns[position]), strict=True):
            if cell is not None:
                for step in steps:
                    if not isinstance(into.get(step), dict):
                        into[step] = {}
                    into = into[step]
                into[last] = cell
    return block.with_columns({root: [each or None for each in objects]}, positions)
