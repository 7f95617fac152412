"""Sums for the few places that one query touches, emptied in time that follows their number."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, inline


class SparseSums(NamedTuple):
    """Row 0 stays zero, and stands for every place that has no row."""

    row_of: Array  # [place]
    place_of: Array  # [row]
    sums: Array  # [row]: a record
    used: Array  # one number: the last row in use


def new_sums(places: int, most: int, fields: Any) -> SparseSums:
    return SparseSums(
        row_of=np.zeros(places, np.uint16),
        place_of=np.zeros(most + 1, np.uint32),
        sums=np.zeros(most + 1, fields),
        used=np.zeros(1, np.int64),
    )


@inline
def empty(sparse: SparseSums) -> None:
    for row in range(1, sparse.used[0] + 1):
        sparse.row_of[sparse.place_of[row]] = 0
        sparse.sums[row] = sparse.sums[0]
    sparse.used[0] = 0


@inline
def sums_for(sparse: SparseSums, place: int) -> Any:
    """A place's record, to add to."""
    if not sparse.row_of[place]:
        sparse.used[0] += 1
        sparse.row_of[place], sparse.place_of[sparse.used[0]] = sparse.used[0], place
    return sparse.sums[sparse.row_of[place]]
