"""The baseline of the live hit rate: the places with most visitors."""

from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo.distance import E7
from flaneur.models.places.arrays import ERRAND


@lean
def is_popular(
    places: Array, target: int, k: int, visited: Array, box: tuple[int, int, int, int]
) -> bool:
    """Whether a place is in the top k of those in a box that may be shown and were not visited."""
    south, north, west, width = box
    visitors, ahead, is_listed = places[target].visitors, 0, False
    for place in range(len(places)):
        row = places[place]
        # A tie goes to the lower number.
        if row.visitors - (place > target) < visitors or row.kind > ERRAND:
            continue
        if not south <= row.lat <= north or (row.lon - west) % (360 * E7) > width:
            continue
        if place == target:
            is_listed = True
        elif place not in visited:
            ahead += 1
            if ahead == k:
                return False
    return is_listed
