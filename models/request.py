"""A query as kernels see it, with every default settled."""

from typing import NamedTuple

import numpy as np

from flaneur.models.geo.distance import E7
from flaneur.models.units import DAY

BLEND, MGM, POPULAR, BPR, BPRLR1 = range(5)
"""What supplies the relevance."""

CITY_CENTRE, LAST_VISIT, POSITION, PLACE, AREA = range(5)
"""What distances are measured from: the anchor. In an `AREA`, no part is nearer than another."""

DAY_TRIP_KM = 100.0
LONG_AGO = 60 * DAY
"""Seconds past which one wait is as good as another."""
NO_PLACE = -1


class Request(NamedTuple):
    """Coordinates are E7. The search keeps to the box, which may cross the antimeridian."""

    time: int
    local: int
    """The time on the anchor's wall clock, in seconds since its 1970."""
    anchor: int
    lat: int
    lon: int
    city: int
    gap: int
    """How long ago the user is taken to have arrived, unless they checked in at the anchor."""
    from_place: int
    k: int
    beta: float
    variety: float
    include_visited: bool
    checking_in: bool
    model: int
    radius_km: float = 0.0
    south: int = -90 * E7
    north: int = 90 * E7
    west: int = -180 * E7
    width: int = 360 * E7
    """Eastwards from `west`."""


REQUEST = np.dtype(list(Request.__annotations__.items()), align=True)
