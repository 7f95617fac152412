"""The data that the paths are timed on, and the targets that depend on its size."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa
from pyarrow import csv

from flaneur.batch.generate import generate


@dataclass(frozen=True)
class World:
    """A file of check-ins, or the sizes of one to generate."""

    name: str
    checkins: int
    users: int
    places: int
    cities: int
    file: Path | None = None
    ingest_ratio: float | None = None
    recommend_ratio: float | None = None

    def tenth(self) -> Self:
        sizes = ("checkins", "users", "places", "cities")
        smaller = {size: max(getattr(self, size) // 10, 1) for size in sizes}
        return replace(self, name=f"{self.name}-tenth", **smaller)

    def write(self, folder: Path) -> Path:
        """The world as a file. Every generated row says all that is known of its place."""
        if self.file:
            return self.file
        world = generate(self.checkins, users=self.users, places=self.places, cities=self.cities)
        catalogue = pa.Table.from_pylist(world.catalogue)
        rows = catalogue.take(world.place)
        rows = rows.append_column("user_id", pa.array(world.user))
        rows = rows.append_column("timestamp", pa.array(world.time))
        path = folder / f"{self.name}.csv"
        csv.write_csv(rows, path)
        return path


CITY = World("city", 227_000, 1_083, 38_000, 1, ingest_ratio=3.5, recommend_ratio=2)
"""The size of Foursquare's New York check-ins."""
TENFOLD = World("tenfold", 2_270_000, 10_830, 380_000, 10)
LARGEST = World("largest", 10**7, 10**6, 10**6, 200, ingest_ratio=2, recommend_ratio=20)
DENSE = World("dense", 1_000_000, 30_000, 300_000, 1)
WORLDS = {world.name: world for world in (CITY, TENFOLD, LARGEST, DENSE)}
