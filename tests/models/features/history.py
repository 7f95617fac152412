"""A small seeded history, and what the features should make of it, stated visit by visit."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.models.engine.support import DAY, HOUR, MONDAY, TOWNS

CATEGORIES = ["Bar", "Pub", "Café", "Park", "Art Museum", "Pizza Place", "Hardware Store", None]
USERS = [f"u{n}" for n in range(19)]
NEWCOMERS = ["new0", "new1", "new2"]
END = MONDAY - 20 * DAY


@dataclass(eq=False)
class Place:
    poi_id: str
    town: str
    lat: float
    lon: float
    category: str | None
    hours: str | None

    def message(self):
        return {name: value for name, value in vars(self).items() if name != "town"}


def make_places(rng):
    """The last four are never visited, and the four before those are in Tokyo."""
    for n in range(48):
        town = "Tokyo" if 40 <= n < 44 else "New York"
        spread = 0.03 if n % 3 else 0.001
        lat, lon = (round(x + rng.uniform(-spread, spread), 5) for x in TOWNS[town][:2])
        hours = "24/7" if n % 5 == 0 else None
        yield Place(f"p{n}", town, lat, lon, CATEGORIES[n % len(CATEGORIES)], hours)


def make_visits(rng, places):
    """(user, place, time) in order of arrival, with a pause, newcomers and late arrivals."""
    visits = []
    for day in [*range(32, 20, -1), *range(11, 0, -1)]:
        for user in rng.sample(USERS[1:], 9) + USERS[:1]:
            time = END - day * DAY + rng.randrange(14 * HOUR)
            for _ in range(rng.randint(3, 7) if user == USERS[0] else rng.randint(1, 4)):
                time += rng.randrange(600, 2 * HOUR)
                visits.append((user, places[int(44 * rng.random() ** 1.6)], time))
    visits += [("u1", places[1], END - 4 * DAY + n * 2 * HOUR + 7) for n in range(35)]
    visits += [("u2", places[2], END - 3 * DAY + n * 600) for n in range(4)]
    visits += [(user, places[30], END - HOUR + n) for n, user in enumerate(NEWCOMERS)]
    visits += [(NEWCOMERS[0], places[n], END + n * 60) for n in (31, 32)]
    visits += [(user, places[n], END + n * 600) for user in USERS[:4] for n in (3, 4, 6)]
    visits.sort(key=lambda visit: visit[2])
    return [*visits, ("u3", places[33], END - 25 * DAY), ("u4", places[34], END - 300 * DAY)]


def offsets_km(place, origin):
    """East and north, on the plane that touches the globe at the origin."""
    east = ((place.lon - origin.lon + 180) % 360 - 180) * np.cos(np.radians(origin.lat))
    return np.array([east, place.lat - origin.lat]) * np.radians(6371.0088)


def squared_km(place, origin):
    return (offsets_km(place, origin) ** 2).sum()


def local(town, time):
    return pd.Timestamp(time, unit="s", tz=TOWNS[town][2])


def hour_of_week(town, time):
    """0 to 23 on weekdays, and 24 to 47 at the weekend."""
    return local(town, time).hour + 24 * (local(town, time).day_of_week >= 5)


def part_of_week(town, time):
    return local(town, time).day_of_week * 4 + local(town, time).hour // 6


class CityClock:
    """It leaves out the whole days of a pause beyond two, and looks back at most 120 days."""

    newest, skipped = None, 0

    def read(self, time):
        if self.newest is None:
            return time
        paused = max((time - self.newest) // DAY - 2, 0)
        too_old = max((self.newest - time) // DAY - 120, 0)
        return time - self.skipped - paused * DAY + too_old * DAY

    def advance(self, time):
        if self.newest is None or time > self.newest:
            self.skipped, self.newest = time - self.read(time), time


class History:
    """`table` has a row for each visit, with its trust, its credit and its city's time."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.places = list(make_places(rng))
        self.clocks = defaultdict(CityClock)
        self._rows, self._earned, self._newcomers = [], defaultdict(list), defaultdict(list)
        for visit in make_visits(rng, self.places):
            self._rows.append(self._describe(*visit))
        self.table = pd.DataFrame(self._rows)

    def checkins(self):
        for row in self._rows:
            yield {"user_id": row["user"], "poi_id": row["poi_id"], "timestamp": row["time"]}

    def _describe(self, user, place, time):
        own = [row for row in self._rows if row["user"] == user]
        earlier = [row for row in own if row["time"] <= time]
        before = max(earlier, key=lambda row: row["time"], default={"place": None, "time": 0})
        gap, repeats = time - before["time"], Counter(row["place"] for row in own)
        is_first, trust = not repeats[place], 0.0
        if repeats[place] < 30 and not (before["place"] == place and gap < HOUR):
            tenure = time - min([time, *(row["time"] for row in own)])
            earned = min(tenure / (2 * DAY), 1) * min(len(repeats) / 2, 1)
            in_city = self._earned[place.town]
            in_city += [earned] * is_first
            trust = max(earned, min(2 - 8 * sum(in_city) / (len(in_city) + 20), 1))
        if trust >= 0.25:
            self.clocks[place.town].advance(time)
        clock = self.clocks[place.town].read(time)
        previous = before["place"] if before["place"] != place else None
        credit = self._credit(place, clock, trust) if is_first and trust < 1 else trust
        hop = np.log(min(squared_km(place, previous), 2500) + 0.01) if previous else 0
        wait = np.log((min(gap, 7 * DAY) + 60) / (4 * HOUR)) if previous else 0
        return {
            **{"user": user, "place": place, "time": time, "clock": clock, "gap": gap},
            **{"is_first": is_first, "previous": previous, "trust": trust, "credit": credit},
            **{"hour": hour_of_week(place.town, time), "slot": part_of_week(place.town, time)},
            "poi_id": place.poi_id,
            "visitor": credit * is_first,
            "draw": credit * is_first * hop,
            "wait": credit * is_first * wait,
        }

    def _credit(self, place, clock, trust):
        """Newcomers share an allowance, which follows the place's first visits of late."""
        here = [row for row in self._rows if row["place"] == place]
        seen = max(row["clock"] for row in here[:1] + trusted(here)) if here else clock
        habit = sum(r["visitor"] * np.exp(-max(seen - r["clock"], 0) / (60 * DAY)) for r in here)
        allowance, earlier = 0.4 + 0.2 * habit, self._newcomers[place]
        used = sum(part * np.exp(-max(clock - then, 0) / (7 * DAY)) for part, then in earlier)
        earlier.append((1 - trust, clock))
        return trust + (1 - trust) * min(allowance, 1) * (allowance / (allowance + used)) ** 2


def trusted(rows):
    return [row for row in rows if row["trust"] >= 0.25]
