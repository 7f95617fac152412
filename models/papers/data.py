"""Who went where, in the shape that the batch models learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from flaneur.models.compute.jit import Array
from flaneur.models.geo.distance import EARTH_KM, RADIANS_PER_E7

DAYS = 7


@dataclass(frozen=True)
class Places:
    """Located places, by number."""

    lat: Array
    lon: Array
    city: Array
    """A number from 0."""
    starts: Array
    category: Array
    """Place i's categories are `category[starts[i]:starts[i + 1]]`, main one first."""

    def __len__(self) -> int:
        return len(self.lat)

    def entries(self, places: Array) -> tuple[Array, Array]:
        """`starts` for a list of just these places, and their indexes into `category`."""
        sizes = np.diff(self.starts)[places]
        starts = np.append(0, np.cumsum(sizes)).astype(np.int32)
        return starts, np.repeat(self.starts[places] - starts[:-1], sizes) + np.arange(starts[-1])

    @cached_property
    def points(self) -> Array:
        """Positions in space, in km, where straight lines measure short distances anywhere."""
        lat, lon = self.lat * RADIANS_PER_E7, self.lon * RADIANS_PER_E7
        directions = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        return EARTH_KM * np.column_stack(directions)


@dataclass(frozen=True)
class Visits:
    """Rows of (user, place, count), which may repeat a pair."""

    user_count: int
    places: Places
    user: Array
    place: Array
    count: Array
    day: Array | None = None
    """Each row's local day of the week, with Monday as 0, if the data has times."""
    friends: csr_array | None = None
    """Users by users, and symmetric."""

    @cached_property
    def counts(self) -> csr_array:
        """Users by places: the papers' frequency matrix."""
        cells = self.user.astype(np.int32), self.place.astype(np.int32)
        shape = self.user_count, len(self.places)
        return csr_array((self.count.astype(np.float32), cells), shape=shape)

    @cached_property
    def visited(self) -> csr_array:
        """`counts` as ones and zeros."""
        return self.counts.sign()

    def where(self, rows: Array) -> Self:
        """Only these rows. Users and places keep their numbers."""
        day = None if self.day is None else self.day[rows]
        return replace(
            self, user=self.user[rows], place=self.place[rows], count=self.count[rows], day=day
        )

    def on(self, day: int) -> Self:
        """One day of the week. Visits that have no times count on every day."""
        return self if self.day is None else self.where(self.day == day)

    def without_unvisited(self) -> Self:
        """Places renumbered to leave out those that nobody has been to."""
        kept, place = np.unique(self.place, return_inverse=True)
        old, (starts, entries) = self.places, self.places.entries(kept)
        places = Places(old.lat[kept], old.lon[kept], old.city[kept], starts, old.category[entries])
        return replace(self, places=places, place=place)

    def split(self, train_share: float, seed: int) -> tuple[Self, Self]:
        """Hold out a random part of each user's places, with all their visits to them."""
        pairs, pair = np.unique(
            self.user.astype(np.int64) * len(self.places) + self.place, return_inverse=True
        )
        owner = pairs // len(self.places)
        sizes = np.bincount(owner, minlength=self.user_count)
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(pairs)), owner))
        rank = shuffled - (np.cumsum(sizes) - sizes)[owner]
        train = (rank < np.maximum(np.rint(train_share * sizes), 1)[owner])[pair]
        return self.where(train), self.where(~train)


def unit_rows(matrix: csr_array) -> csr_array:
    """Rows scaled to length 1, so that their products are cosines."""
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return csr_array(matrix / np.maximum(lengths, 1e-9)[:, None], dtype=np.float32)
