"""An untidy catalogue, random filters, and which places pass them, found by looking at each."""

import random
from collections import defaultdict
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from tests.models.engine.support import DAY, HOUR
from tests.models.questions.support import NOON, checkin, km_between, reproducible

TOWNS = {
    "New York": (40.75, -73.98, "America/New_York"),
    "Brooklyn": (40.65, -73.95, "America/New_York"),
    "Tokyo": (35.68, 139.75, "Asia/Tokyo"),
    "Taveuni": (-16.82, 180.0, "Pacific/Fiji"),  # on both sides of the antimeridian
}
CITIES = {"New York": {"New York", "Brooklyn"}, "Brooklyn": {"Brooklyn"}, "Tokyo": {"Tokyo"}}
LEAVES = ["Pizza Place", "Café", "Pub", "Park", "Art Museum", "Bookstore", "Diner", "Church"]
ERRANDS = ["Bank", "Office"]
BELOW = {name: {name} for name in (*LEAVES, *ERRANDS)} | {
    "Food": {"Pizza Place", "Café", "Diner"},
    "nightlife": {"Pub"},
    "Bar": {"Pub"},
    "Igloo Rental": set(),
}
HOURS = {
    "24/7": lambda t: True,
    "Mo-Fr 09:00-17:00": lambda t: t.weekday() < 5 and 9 <= t.hour < 17,
    "18:00-04:00": lambda t: t.hour >= 18 or t.hour < 4,
    "11:00-14:00,17:00-23:00": lambda t: 11 <= t.hour < 14 or 17 <= t.hour < 23,
    "Sa,Su 10:30-16:00": lambda t: t.weekday() >= 5 and 10.5 <= t.hour + t.minute / 60 < 16,
    "Mar 08-12 08:00-20:00": lambda t: t.month == 3 and 8 <= t.day <= 12 and 8 <= t.hour < 20,
}
WHERE = [
    ("vegan", True, lambda value: value is True),
    ("vegan", False, lambda value: value is False),
    ("price", {"max": 2}, lambda value: value <= 2),
    ("price", {"min": 2, "max": 3}, lambda value: 2 <= value <= 3),
    ("price", 4, lambda value: value == 4),
    ("cuisine", ["thai", "lao"], lambda value: bool({"thai", "lao"} & set(value))),
    ("chain", "c1", lambda value: value == "c1"),
]


def wrapped(lon):
    return (lon + 180) % 360 - 180


def somewhere_in(rng, town, spread=0.012):
    lat, lon, _ = TOWNS[town]
    lat, lon = lat + rng.uniform(-spread, spread), wrapped(lon + rng.uniform(-spread, spread))
    return {"lat": round(lat, 6), "lon": round(lon, 6)}


def make_place(rng, number, town):
    attributes = {
        "vegan": rng.random() < 0.3,
        "price": rng.randint(1, 4),
        "cuisine": rng.sample(["thai", "lao", "greek", "irish"], 2),
        "chain": f"c{rng.randrange(12)}",
    }
    category = rng.choice([rng.sample(LEAVES, 2), [], *([name] for name in LEAVES + ERRANDS)])
    return somewhere_in(rng, town) | {
        "poi_id": f"p{number}",
        "category": category or None,
        "hours": rng.choice([None, None, "ring the bell", *HOURS]),
        "attributes": {name: value for name, value in attributes.items() if rng.random() < 0.7},
        rng.choice(["private", "closed", "deleted"]): rng.random() < 0.12,
    }


class Catalogue:
    def __init__(self, seed):
        rng = random.Random(seed)
        towns = rng.choices(list(TOWNS), [12, 2, 1, 2], k=1500)
        self.places = {f"p{n}": make_place(rng, n, town) for n, town in enumerate(towns)}
        self.town = dict(zip(self.places, towns, strict=True))
        self.visited, self.home, events = defaultdict(set), {}, []
        for n in range(40):
            home = self.home[f"u{n}"] = rng.choice(list(TOWNS))
            near = [each for each in self.places if self.town[each] == home]
            near = [each for each in near if not self.places[each].get("deleted")]
            for poi_id in rng.choices(near[:200], k=30):
                self.visited[f"u{n}"].add(poi_id)
                events.append(checkin(f"u{n}", poi_id, NOON - rng.randrange(DAY, 30 * DAY)))
        self.recommender = reproducible(self.places.values(), events)

    def filters(self, rng, town):
        """Fields that lists and plans share."""
        ids, (lat, lon, _) = list(self.places), TOWNS[town]
        west, east = sorted(lon + rng.uniform(-0.02, 0.02) for _ in range(2))
        south, north = sorted(lat + rng.uniform(-0.02, 0.02) for _ in range(2))
        chances = {
            "user_id": (0.7, rng.choice([*self.home, "stranger"])),
            "city": (0.25 * (town in CITIES), town),
            "bbox": (0.25, [wrapped(west), south, wrapped(east), north]),
            "categories": (0.3, rng.sample(list(BELOW), rng.randint(1, 3))),
            "exclude_categories": (0.25, rng.sample(list(BELOW), 2)),
            "exclude_poi_ids": (0.2, [*rng.sample(ids, 700), "nowhere"]),
            "include_visited": (0.3, rng.random() < 0.5),
            "open": (0.5, rng.choice(["likely", "known", "any"])),
            "where": (0.3, {name: wanted for name, wanted, _ in rng.sample(WHERE, 2)}),
            "one_per": (0.2, rng.choice(["chain", "price", "nothing"])),
            "boost": (0.25, [self._boost(rng) for _ in range(2)]),
            "beta": (0.3, rng.choice([0, 0.6, 1])),
        }
        query = {name: value for name, (odds, value) in chances.items() if rng.random() < odds}
        if rng.random() < 0.4:
            query |= somewhere_in(rng, town)
            query |= rng.choice([{}, {"radius_km": rng.choice([0.3, 1, 12, 15_000])}])
        if query.keys() & {"lat", "city"} and rng.random() < 0.2:
            query |= {"user_id": None, "user_ids": rng.sample(list(self.home), 3)}
        return query

    def _boost(self, rng):
        name, wanted, _ = rng.choice(WHERE)
        targets = [
            {"poi_ids": rng.sample(list(self.places), 30)},
            {"categories": [rng.choice(list(BELOW))]},
            {"where": {name: wanted}},
        ]
        return {"factor": rng.choice([1e-6, 0.5, 3, 1e6])} | rng.choice(targets)

    def query(self, rng):
        query = self.filters(rng, rng.choice(list(TOWNS)))
        query["timestamp"] = NOON + rng.randrange(10 * 24) * HOUR + rng.choice([-1, 0, 1800])
        public = [each for each in list(self.places)[:100] if self.may_see(each, {})]
        chances = {
            "k": (0.7, rng.choice([1, 10, 40, 500])),
            "intent": (0.2 * ("user_ids" not in query), "checkin"),
            "poi_ids": (0.15, [*rng.choices(list(self.places), k=300), "nowhere"]),
            "similar_to": (0.15, rng.choice(public)),
            "from_poi_id": (0.15, rng.choice(public)),
            "explore": (0.3, rng.choice([0, 0.3, 1])),
            "model": (0.15, rng.choice(["mgm", "popular", "bprlr1"])),
            "explain": (1, rng.sample(list(self.places), 8)),
        }
        return query | {name: v for name, (odds, v) in chances.items() if rng.random() < odds}

    def may_see(self, poi_id, query):
        place, is_own = self.places[poi_id], poi_id in self.visited[query.get("user_id")]
        hidden = place.get("private") and not (is_own and query.get("intent") == "checkin")
        return not (hidden or place.get("closed") or place.get("deleted"))

    def is_open(self, poi_id, time):
        """None if its hours are not known."""
        rule = HOURS.get(self.places[poi_id]["hours"])
        return rule and rule(datetime.fromtimestamp(time, ZoneInfo(TOWNS[self.town[poi_id]][2])))

    def failures(self, poi_id, query):
        """The name of everything that keeps a place out."""
        if not self.may_see(poi_id, query):
            return {"unknown"}
        place, get = self.places[poi_id], query.get
        own, attributes = set(place["category"] or ()), place["attributes"]
        named, unwanted = (
            set().union(*(BELOW[name] for name in get(field, ())))
            for field in ("categories", "exclude_categories")
        )
        is_plain = get("intent") != "checkin" and "poi_ids" not in query
        like = set(self.places.get(get("similar_to"), {}).get("category") or ())
        is_open, policy = self.is_open(poi_id, query["timestamp"]), get("open", "likely")
        failed = {
            "intent": is_plain and own & set(ERRANDS) - named and not like & set(ERRANDS),
            "visited": not get("include_visited", not is_plain)
            and poi_id in self.visited[get("user_id")],
            "categories": "categories" in query and not own & named,
            "exclude_categories": own & unwanted,
            "exclude_poi_ids": poi_id in get("exclude_poi_ids", ()),
            "poi_ids": "poi_ids" in query and poi_id not in query["poi_ids"],
            "similar_to": poi_id == get("similar_to"),
            "from_poi_id": poi_id == get("from_poi_id"),
            "city": "city" in query and self.town[poi_id] not in CITIES[query["city"]],
            "bbox": "bbox" in query and not is_inside(place, *query["bbox"]),
            "radius_km": "radius_km" in query and km_between(place, query) > query["radius_km"],
            "too_far": self._is_too_far(place, query),
            "open": policy != "any" and not is_open and (policy == "known" or is_open is False),
            "where": not all(
                name in attributes and holds(attributes[name])
                for name, wanted, holds in WHERE
                if get("where", {}).get(name, ...) == wanted
            ),
        }
        return {name for name, is_failed in failed.items() if is_failed}

    def _is_too_far(self, place, query):
        if query.keys() & {"radius_km", "city", "bbox", "poi_ids"}:
            return False
        origin = self.places.get(query.get("from_poi_id") or query.get("similar_to"))
        home = TOWNS.get(self.home.get(query.get("user_id")))
        anchor = query if "lat" in query else origin or (home and {"lat": home[0], "lon": home[1]})
        return anchor and km_between(place, anchor) > 100

    def slot_of(self, poi_id, query):
        """What a list may hold only one of."""
        return self.places[poi_id]["attributes"].get(query.get("one_per"), poi_id)


def is_inside(place, west, south, east, north):
    lon = place["lon"]
    across = west <= lon <= east if west <= east else lon >= west or lon <= east
    return across and south <= place["lat"] <= north


@cache
def untidy_catalogue():
    return Catalogue(seed=0)
