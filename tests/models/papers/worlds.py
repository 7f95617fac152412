"""Small data sets whose right answers are known."""

import numpy as np
from scipy.sparse import csr_array

from flaneur.models.geo.distance import to_e7
from flaneur.models.papers.data import Places, Visits

TOWNS, PLACES_EACH, USERS_EACH = 4, 24, 30


def places_at(lat, lon, city=None, category=None):
    """Places with one category each."""
    nothing = np.zeros(len(lat), np.int32)
    return Places(
        to_e7(lat),
        to_e7(lon),
        nothing if city is None else np.int32(city),
        np.arange(len(lat) + 1, dtype=np.int32),
        nothing if category is None else np.int32(category),
    )


def towns():
    """Far-apart towns, one on the antimeridian. Everyone knows most of their own and no other."""
    random = np.random.default_rng(0)
    town = np.arange(TOWNS * PLACES_EACH) % TOWNS
    lat, lon = random.normal(0, 0.01, (2, len(town)))
    lon = (lon + 90 * town + 180) % 360 - 180
    places = places_at(lat + 10 * town, lon, town, random.integers(5, size=len(town)))
    home = np.arange(TOWNS * USERS_EACH) % TOWNS
    user = np.repeat(np.arange(len(home)), 16)
    place = np.concatenate([random.permutation(np.flatnonzero(town == t))[:16] for t in home])
    friends = csr_array((home[:, None] == home) & ~np.eye(len(home), dtype=bool), dtype=float)
    counts, days = random.integers(1, 4, len(user)), random.integers(7, size=len(user))
    return Visits(len(home), places, user, place, counts, days, friends)


def village(users=5, places=7):
    """Few enough numbers to differentiate one by one."""
    random = np.random.default_rng(1)
    counts = random.integers(1, 5, (users, places)) * (random.random((users, places)) < 0.6)
    user, place = counts.nonzero()
    friends = csr_array(np.eye(users, k=1) + np.eye(users, k=-1))
    spots = places_at(*random.normal(40, 0.006, (2, places)))
    return Visits(users, spots, user, place, counts[user, place], None, friends)
