"""Small towns to ask questions of."""

import math
import random

from flaneur import Recommender
from flaneur.models.engine import Engine
from flaneur.models.settings import ModelSettings
from tests.models.engine.support import DAY, HOUR, MONDAY

HERE = {"lat": 40.73, "lon": -73.99}
NOON = MONDAY
"""In New York."""


def reproducible(places=(), events=()):
    """A recommender that hashes user ids the same way in every run."""
    recommender = Recommender()
    recommender.engine = Engine(ModelSettings(), bytes(16))
    recommender.update_places(places)
    recommender.learn(events)
    return recommender


def position(east_km=0.0, north_km=0.0):
    """From `HERE`."""
    lon = HERE["lon"] + east_km / 111.195 / math.cos(math.radians(HERE["lat"]))
    return {"lat": round(HERE["lat"] + north_km / 111.195, 7), "lon": round(lon, 7)}


def place(poi_id, category, east_km=0.0, north_km=0.0, **fields):
    return {"poi_id": poi_id, "category": category} | position(east_km, north_km) | fields


def scattered(categories, each, km=1.5, seed=0, prefix="", **fields):
    """Places named "Bar 0", "Bar 1" and so on, within some kilometres of `HERE`."""
    rng = random.Random(seed)
    return [
        place(f"{prefix}{kind} {n}", kind, rng.uniform(-km, km), rng.uniform(-km, km), **fields)
        for n in range(each)
        for kind in categories
    ]


def checkin(user_id, poi_id, time):
    return {"user_id": user_id, "poi_id": poi_id, "timestamp": time}


def tour_of(user_id, poi_ids, ending=NOON - DAY):
    """One check-in a day."""
    return [checkin(user_id, each, ending - n * DAY) for n, each in enumerate(reversed(poi_ids))]


def crowd(places, users=60, each=20, seed=0, prefix="local"):
    """A month of people's check-ins in time order. The earlier places are the more popular."""
    rng = random.Random(seed)
    events = [
        checkin(
            f"{prefix}{user}",
            places[int(len(places) * rng.random() ** 1.5)]["poi_id"],
            NOON - rng.randint(1, 30) * DAY + rng.randrange(-3 * HOUR, 9 * HOUR),
        )
        for user in range(users)
        for _ in range(each)
    ]
    return sorted(events, key=lambda event: event["timestamp"])


def ask(recommender, **query):
    return recommender.recommend(**{"timestamp": NOON, "explore": 0} | query)


def ids(reply):
    return [item.poi_id for item in (reply.items if hasattr(reply, "items") else reply.stops)]


def kinds(reply):
    return [
        item.categories[0] for item in (reply.items if hasattr(reply, "items") else reply.stops)
    ]


def km_between(one, other):
    a, b = math.radians(one["lat"]), math.radians(other["lat"])
    turn = math.radians(one["lon"] - other["lon"])
    h = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(turn / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(h))
