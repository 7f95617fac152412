"""GeoMF's grid: how strongly each place is felt in the cells around it."""

import numpy as np
from scipy.sparse import csr_array

from flaneur.models.geo.distance import E7, KM_PER_E7, RADIANS_PER_E7
from flaneur.models.papers.data import Places

_REACH = 2  # cells


def influence_areas(places: Places, reach_km: float) -> csr_array:
    """Places by cells: a Gaussian of the distance to the cell's middle, cut off at `reach_km`."""
    height = reach_km / _REACH / KM_PER_E7
    steps = np.arange(-_REACH, _REACH + 1)
    north, east = (offsets.ravel() for offsets in np.meshgrid(steps, steps))
    y = places.lat[:, None] / height
    row = np.rint(y) + north
    # Each row of cells closes on itself, so the antimeridian is nowhere special.
    around = np.maximum(np.rint(360 * E7 / height * np.cos(row * height * RADIANS_PER_E7)), 1)
    x = places.lon[:, None] / (360 * E7) * around
    column = np.rint(x) + east
    squares = (row - y) ** 2 + (column - x) ** 2
    near = squares <= _REACH**2
    cells, cell = np.unique((row * around.max() + column % around)[near], return_inverse=True)
    strength = np.exp(-squares[near] / 2) / (2 * np.pi)
    at = np.nonzero(near)[0].astype(np.int32), cell.astype(np.int32)
    return csr_array((strength, at), shape=(len(places), len(cells)), dtype=np.float32)
