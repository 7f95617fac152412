"""Turns a file's blocks into flat tables whose columns have the usual names."""

from collections.abc import Sequence
from typing import Any

from flaneur.batch.files import cells, nested
from flaneur.batch.files.catalogues import LAYOUTS, Layout
from flaneur.batch.files.catalogues.attributes import value_of
from flaneur.batch.files.catalogues.ids import with_ids
from flaneur.batch.files.formats.parts import Part
from flaneur.batch.files.formats.source import Block, Chunk, blocks_of
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.lists import structure
from flaneur.batch.files.options import BadRow, FileError, Notes, ReadOptions
from flaneur.models.tables.columns import plain, recognise
from flaneur.models.tables.geometry import geometry_column, position

_FLATTENED = ("attributes", "hours", "names", "categories", "taxonomy", "brand", "tags")
_ADDED = ("private", "same_as", "deleted")
"""Columns that a user may have added to a publisher's."""
_POSITION = {axis: PLACES.names[axis] for axis in ("lat", "lon")}


class Reshaper:
    """Reshapes one file. The first rows settle whether it is a catalogue, and whose."""

    def __init__(
        self, part: Part, kinds: Sequence[Kind], options: ReadOptions, notes: Notes
    ) -> None:
        self.kinds = kinds
        self.chosen = dict(options.columns)
        """The `--column` choices that are left for the fields to be matched by."""
        self._geometry = self.chosen.pop("geometry", None)
        self._attributes = {
            field.removeprefix("attributes."): self.chosen.pop(field)
            for field in options.columns
            if field.startswith("attributes.")
        }
        self._names = {f: usual for kind in kinds for f, usual in kind.names.items()}
        self._partition = dict(part.partition)
        self._notes = notes
        self._layout: Layout | None = None
        self._makes_ids = False
        self._no_ids: dict[str, str] = {}
        self._started = False

    def reshape(self, chunk: Chunk) -> Chunk:
        blocks, bad = [self._unnested(block) for block in chunk.blocks], list(chunk.bad)
        if not self._started and any(block.lines for block in blocks):
            self._start(blocks)
        blocks = [self._located(block) for block in blocks]
        if self._layout and blocks:
            blocks = self._laid_out(self._layout, blocks, bad)
        else:
            blocks = [self._with_usual(block) for block in blocks]
        if self._attributes:
            blocks = list(map(self._with_attributes, blocks))
        if self._makes_ids:
            blocks = [with_ids(block, self.chosen | self._no_ids, self._notes) for block in blocks]
        return chunk._replace(blocks=blocks, bad=bad)

    @property
    def _named(self) -> list[str]:
        """Every column that the user named."""
        names = (*self.chosen.values(), *self._attributes.values(), self._geometry)
        return [name for name in names if name]

    def _unnested(self, block: Block) -> Block:
        if self._partition:
            partition = [self._partition] * len(block.lines)
            block = block._replace(header=(*block.header, ""), columns=[*block.columns, partition])
            named = {
                n: [v] * len(partition) for n, v in self._partition.items() if n in self._named
            }
            block = block.with_columns({n: c for n, c in named.items() if n not in block.header})
        if PLACES in self.kinds and "." in "".join(block.header):
            for root in _FLATTENED:
                read = value_of if root == "attributes" and not block.typed else cells.present
                block = nested.gathered(block, root, read)
        return nested.with_chosen(block, self._named)

    def _start(self, blocks: list[Block]) -> None:
        self._started = True
        header = list(dict.fromkeys(name for block in blocks for name in block.header))
        for name in (*self._attributes.values(), self._geometry):
            if name and not any(nested.chosen_column(block, name) for block in blocks):
                raise FileError(f"--column: there is no {name!r} in the file")
        if PLACES not in self.kinds:
            return
        everything = [name for block in blocks for name in self._with_usual(block).header]
        found = recognise(everything, CHECKINS.names, self.chosen) if CHECKINS in self.kinds else {}
        # OpenStreetMap may name the mapper who last changed a feature.
        if "user_id" in found and "changeset" not in map(plain, header):
            return
        # A column of ids that is called `shop` is no sign of OpenStreetMap.
        unchosen = [name for name in header if name != self.chosen.get("poi_id") or "id" in name]
        layouts = [each for each in LAYOUTS if each.has_tags or "timestamp" not in found]
        self._layout = next((layout for layout in layouts if layout.fits(unchosen)), None)
        features = bool(self._layout) or any(block.features for block in blocks)
        if self.chosen.get("poi_id") == "":
            self._makes_ids, self._no_ids = True, {"poi_id": self.chosen.pop("poi_id")}
        elif features:
            identified = "poi_id" in recognise(header, PLACES.names, self.chosen)
            self._makes_ids = "poi_id" not in self.chosen and (
                self._layout.has_tags if self._layout else "id" in header or not identified
            )
        if features or self._makes_ids or self._attributes:
            self.kinds = [PLACES]
        if self._layout:
            self._notes[f"Read in {self._layout.publisher}'s layout."] += 1

    def _with_usual(self, block: Block) -> Block:
        may_nest = block.typed or self._partition
        return nested.with_usual(block, self._names, self.chosen) if may_nest else block

    def _located(self, block: Block) -> Block:
        """Adds `lat` and `lon` from a geometry, unless the block has them."""
        if self._geometry:
            found = nested.chosen_column(block, self._geometry)
            at = found[0] if found else None
        elif self._geometry == "" or "lat" not in self._names or self.chosen.keys() & _POSITION:
            at = None
        elif block.features:
            at = block.header.index("geometry")
        elif recognise(block.header, _POSITION, {}):
            at = None
        else:
            try:
                at = geometry_column(block.header, list(map(cells.sample, block.columns)))
            except ValueError as error:
                raise FileError(f"{error}; choose one with --column geometry=NAME") from None
        if at is None:
            return block
        faults: cells.Faults = {}
        points = cells.convert(block.columns[at], lambda c: position(cells.present(c)), faults)
        if block.features and not faults and not any(point[0] is not None for point in points):
            return block.with_columns({}, [at])  # Its properties may still give a position.
        axes: list[list[Any]] = [
            [point[axis] if point else None for point in points] for axis in (0, 1)
        ]
        for row, why in faults.items():
            axes[0][row] = ValueError(f"the geometry {why}")
        # An object such as a `location` may hold a name or a city too.
        keeps = isinstance(first := cells.sample(block.columns[at]), dict) and "type" not in first
        block = self._with_usual(block) if keeps and not self._layout else block
        others = recognise(block.header, _POSITION, {}).values()
        return block.with_columns({"lat": axes[0], "lon": axes[1]}, [at, *others])

    def _laid_out(self, layout: Layout, blocks: list[Block], bad: list[BadRow]) -> list[Block]:
        places = {}
        for block in blocks:
            axes = recognise(block.header, _POSITION, self.chosen)
            kept = {axis: block.columns[at] for axis, at in axes.items() if axis not in self.chosen}
            for name in (*(() if layout.has_tags else _ADDED), *self._named):
                if name != self._geometry and (found := nested.chosen_column(block, name)):
                    kept[name] = found[1]
            for row, (line, record) in enumerate(zip(block.lines, block.records(), strict=True)):
                try:
                    place = layout.place(record)
                except ValueError as error:
                    bad.append(BadRow(line, str(error)))
                    continue
                if place is None:
                    self._notes["Left out {} features with neither a name nor a category."] += 1
                else:
                    places[line] = place | {name: column[row] for name, column in kept.items()}
        return blocks_of(dict(sorted(places.items())), typed=blocks[0].typed, features=True)

    def _with_attributes(self, block: Block) -> Block:
        """Adds to each place's attributes those that `--column attributes.NAME=` asks for."""
        own = recognise(block.header, PLACES.names, {}).get("attributes")
        stored = [None] * len(block.lines) if own is None else block.columns[own]
        merged = [dict(c) if isinstance(c := structure(cell), dict) else {} for cell in stored]
        used = [] if own is None else [own]
        for attribute, name in self._attributes.items():
            if found := nested.chosen_column(block, name):
                for into, cell in zip(merged, found[1], strict=True):
                    into[attribute] = value_of(cell)
        fields = recognise(block.header, PLACES.names, self.chosen).values()
        asked = [i for i, name in enumerate(block.header) if name in self._attributes.values()]
        used += [i for i in asked if i not in fields]
        return block.with_columns({"attributes": merged}, used)
