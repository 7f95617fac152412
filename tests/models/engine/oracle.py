"""The exact state worked out in one go from a set of messages, with none of the engine's code."""

import math
from collections import Counter, defaultdict
from datetime import datetime
from statistics import median_low
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.models.engine.support import TOWNS, exported, shown

KM_PER_DEGREE = 6371.0088 * math.pi / 180
ERRANDS = {"office", "metro station"}


class Oracle:
    def __init__(self, checkins, edits=()):
        distinct = {(c["user_id"], c["poi_id"], _second(c)): c for c in checkins}
        self.visits = sorted(distinct.items(), key=lambda item: item[0][2])
        catalogue, reports = {}, defaultdict(lambda: defaultdict(list))
        for edit in edits:
            catalogue[edit["poi_id"]] = catalogue.get(edit["poi_id"], {}) | edit
        for (user, place, _), checkin in self.visits:
            reports[place][user].append(checkin)

        self.position, self.categories, self.public, self.open = {}, {}, set(), set()
        for place in {*catalogue, *reports}:
            entry, visitors = catalogue.get(place, {}), list(reports[place].values())
            votes = _votes(visitors, _categories, key=lambda names: (not _is_home(names), names))
            self.position[place] = _position(entry) or _central(_votes(visitors, _position))
            names = _categories(entry) or _commonest(votes)
            self.categories[place] = [name.casefold() for name in names]
            private, homes = _is_home(names), sum(map(_is_home, votes))
            if homes and not _categories(entry) and entry.get("private") is None:
                private = not entry or 3 * homes >= len(visitors)
            if self.position[place] and not (private or entry.get("private")):
                self.public.add(place)
                safe = len(visitors) >= 3 or (names and all(len(each) < 3 for each in visitors))
                if (entry or safe) and not entry.get("closed"):
                    self.open.add(place)

    def spots(self):
        """For each user, (lat, lon, check-ins) of each of their located places."""
        counts, own = Counter(), {}
        for (user, place, _), checkin in self.visits:
            counts[user, place] += 1
            own[user, place] = own.get((user, place)) or _position(checkin)
        spots = {user: [] for user, _ in counts}
        for (user, place), count in counts.items():
            if position := own[user, place] or self.position[place]:
                spots[user].append((*position, count))
        return spots

    def slots(self):
        """{(town, slot, category): (check-ins, places, weight)}, by Chen's Equation 6."""
        places = defaultdict(list)
        for (_, place, second), _ in self.visits:
            if place in self.public:
                town = _town(*self.position[place])
                local = datetime.fromtimestamp(second, ZoneInfo(TOWNS[town][2]))
                part = ("night", "morning", "afternoon", "evening")[local.hour // 6]
                for slot in ("week", f"{local:%A}", f"{local:%A} {part}"):
                    for category in self.categories[place]:
                        places[town, slot, category].append(place)
        visitors = Counter(place for _, place in {key[:2] for key, _ in self.visits})
        counted = {
            key: sum(min(n, 60 + 12 * visitors[place]) for place, n in Counter(visited).items())
            for key, visited in places.items()
        }
        in_town, towns_with, in_slot = Counter(), Counter(), Counter()
        for (town, slot, category), checkins in counted.items():
            if category not in ERRANDS:
                in_town[town, slot] += checkins
                towns_with[slot, category] += 1
                in_slot[slot] += 1
        table = {}
        for key, checkins in counted.items():
            town, slot, category = key
            weight = 0
            if category not in ERRANDS:
                rarity = math.log10(in_slot[slot] / towns_with[slot, category]) + 1 / in_slot[slot]
                weight = checkins / in_town[town, slot] * rarity
            table[key] = checkins, len(set(places[key])), pytest.approx(weight)
        return table


def centres(spots, radius_km, most, share=0.02):
    """Cheng's Algorithm 1: rows of check-ins, lat, lon, and the covariance in km²."""
    free = np.array(sorted(spots, key=lambda spot: (-spot[2], spot[0], spot[1]))).reshape(-1, 3)
    needed, regions = share * free[:, 2].sum(), []
    while len(free):
        scale = KM_PER_DEGREE * np.array([1, math.cos(math.radians(free[0, 0]))])
        km = (free[:, :2] - free[0, :2]) * scale
        near = np.hypot(*km.T) <= radius_km
        weights = free[near, 2]
        (north, both), (_, east) = np.cov(km[near].T, aweights=weights, ddof=0)
        mean = np.average(free[near, :2], axis=0, weights=weights)
        regions.append([weights.sum(), *mean, east, north, both])
        free = free[~near]
    kept = [region for region in regions if region[0] >= needed] or regions[:1]
    return np.array(sorted(kept, key=lambda region: -region[0])[:most]).reshape(-1, 6)


def assert_exact(recommender, checkins, edits=()):
    """The recommender's visits, places, centres, counts and weights are those of these messages."""
    oracle = Oracle(checkins, edits)
    stored = [
        (c["user_id"], c["poi_id"], _second(c)) for c in exported(recommender)[2] if "type" not in c
    ]
    assert sorted(stored) == sorted(identity for identity, _ in oracle.visits)

    spots, status = oracle.spots(), recommender.status()
    expected = len(oracle.visits), len(spots), len(oracle.position)
    assert (status["checkins"], status["users"], status["places"]) == expected

    names = ("checkins", "lat", "lon", "variance_east_km2", "variance_north_km2", "covariance_km2")
    for user, theirs in spots.items():
        about = recommender.inspect_user(user)
        for kind, radius_km, most in (("centres", 15, 50), ("fine_centres", 1, 6)):
            found = np.array([[row[name] for name in names] for row in about[kind]]).reshape(-1, 6)
            wanted = centres(theirs, radius_km, most)
            np.testing.assert_allclose(found[:, :3], wanted[:, :3], rtol=0, atol=3e-5)
            np.testing.assert_allclose(found[:, 3:], wanted[:, 3:], rtol=0, atol=radius_km / 1000)

    slots = {}
    for city in recommender.engine.cities():
        for slot, rows in recommender.inspect_city(city["full_name"])["slots"].items():
            for row in rows:
                key = _town(city["lat"], city["lon"]), slot, row["category"].casefold()
                slots[key] = row["checkins"], row["places"], row["weight"]
    assert slots == oracle.slots()

    everything = shown(recommender, poi_ids=list(oracle.position), open="any")
    searched = shown(recommender, intent="checkin", open="any")
    # A search lists only one of the places that share a name and a position.
    assert {i.name or i.poi_id for i in searched.values()} == {
        i.name or i.poi_id for i in everything.values()
    }
    assert {
        place: ((item.lat, item.lon), [name.casefold() for name in item.categories])
        for place, item in everything.items()
    } == {place: (oracle.position[place], oracle.categories[place]) for place in oracle.open}


def _second(checkin):
    stamp = checkin["timestamp"]
    return int(datetime.fromisoformat(stamp).timestamp() if isinstance(stamp, str) else stamp)


def _position(message):
    if message.get("lat") is None:
        return ()
    return round(message["lat"] * 1e7) / 1e7, round(message["lon"] * 1e7) / 1e7


def _categories(message):
    given = message.get("category") or []
    names = {}
    for name in [given] if isinstance(given, str) else given:
        names.setdefault(name.strip().casefold(), name.strip())
    return list(names.values())


def _is_home(names):
    return "home (private)" in map(str.casefold, names)


def _votes(visitors, read, key=None):
    given = (list(filter(None, map(read, checkins))) for checkins in visitors)
    return [min(values, key=key) for values in given if values]


def _commonest(votes):
    folded = [[name.casefold() for name in names] for names in votes]
    ranked = zip(votes, folded, strict=True)
    return min(((-folded.count(f), -votes.count(v), v) for v, f in ranked), default=[[]])[-1]


def _central(votes):
    def gap(vote):
        medians = (median_low(axis) for axis in zip(*votes, strict=True))
        return round(1e7 * sum(abs(a - b) for a, b in zip(vote, medians, strict=True)))

    return min(sorted(votes), key=gap, default=())


def _town(lat, lon):
    return min(TOWNS, key=lambda town: math.dist(TOWNS[town][:2], (lat, lon)))
