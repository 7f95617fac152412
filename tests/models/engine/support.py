"""Small worlds, and ways to look at what a recommender made of them."""

import json
import random
from datetime import UTC, datetime

import pytest

from flaneur import Recommender
from flaneur.models.events.intake import read_checkins

HOUR, DAY = 3600, 86_400
MONDAY = int(datetime(2024, 3, 4, 17, tzinfo=UTC).timestamp())
"""Noon in New York, six days before its clocks went forward."""
TOWNS = {
    "New York": (40.72, -74.0, "America/New_York"),
    "Tokyo": (35.68, 139.75, "Asia/Tokyo"),
    "Paris": (48.853, 2.349, "Europe/Paris"),
    "Sydney": (-33.88, 151.2, "Australia/Sydney"),
}
CATEGORIES = ["Bar", " bar ", "Café", "CAFÉ", "Park", "Museum", "Gym", "Office", "Home (private)"]


def at(town="New York", north_km=0.0):
    lat, lon, _ = TOWNS[town]
    return {"lat": round(lat + north_km / 111.195, 7), "lon": lon}


def visit(user, place, seconds=0, **fields):
    """A check-in some seconds after `MONDAY`, in New York unless told otherwise.

    Its category is public, so that one visitor is enough, and late in the alphabet, so that it
    loses a tied vote.
    """
    identity = {"user_id": user, "poi_id": place, "timestamp": MONDAY + seconds}
    return identity | at() | {"category": "Yoga Studio"} | fields


def unlocated(user, place, seconds=0, **fields):
    return visit(user, place, seconds, **{"lat": None, "lon": None, "category": None} | fields)


def learnt(checkins, places=(), **settings):
    recommender = Recommender(**settings)
    recommender.learn(checkins)
    recommender.update_places(places)
    return recommender


def deliver(recommender, messages, received):
    """Hand over messages as the topic would, received at an epoch second."""
    values = [json.dumps(message).encode() for message in messages]
    pieces, refusals = read_checkins(values, [1000 * received] * len(values))
    assert not refusals
    for work, _ in pieces:
        recommender.carry_out(work)


def in_batches(recommender, checkins, size):
    for start in range(0, len(checkins), size):
        recommender.learn(checkins[start : start + size])
    return recommender


def shown(recommender, **query):
    """Every place that the query can be answered with, by id."""
    reply = recommender.recommend(**{"k": 500, "timestamp": MONDAY + DAY} | query)
    items = {item.poi_id: item for item in reply.items}
    assert len(items) == len(reply.items), "a place is listed twice"
    return items


class Answers:
    """Replies to a spread of queries. Equal if they differ by no more than rounding."""

    def __init__(self, recommender, users):
        self.lists, self.figures = [], []
        for user in [*users, None]:
            for query in ({}, {"include_visited": True, "beta": 1}, {"model": "bprlr1", "k": 5}):
                reply = recommender.recommend(user_id=user, timestamp=MONDAY + 40 * DAY, **query)
                places = [(i.poi_id, i.name, i.lat, i.lon, i.categories) for i in reply.items]
                self.lists.append((reply.city, reply.model_version, places))
                self.figures += [reply.score, reply.coverage, *(i.relevance for i in reply.items)]

    def __eq__(self, other):
        return self.lists == other.lists and self.figures == pytest.approx(other.figures, rel=1e-4)


def exported(recommender):
    """The erasures, the catalogue and the check-ins, as messages."""
    engine = recommender.engine
    checkins = [
        checkin
        for user, record in recommender.records.items()
        for checkin in engine.export_checkins(
            user, record, bytes(recommender.archives.get(user, b""))
        )
    ]
    return list(engine.export_erasures()), list(engine.export_places()), checkins


def untidy_world(seed, size=1500, users=12, places=60):
    """Distinct check-ins that disagree about their places, and catalogue edits that overrule them.

    User 0 makes about a third of them. Some leave out the position or the category, some put the
    place in another time zone, and many fall in the same second.
    """
    rng = random.Random(seed)

    def position(town):
        lat, lon, _ = TOWNS[town]
        return {"lat": lat + rng.uniform(-0.03, 0.03), "lon": lon + rng.uniform(-0.03, 0.03)}

    def category():
        return rng.choice([None, rng.sample(CATEGORIES[:-1], 3), *CATEGORIES])

    homes = [rng.choice(list(TOWNS)) for _ in range(places)]
    checkins = {}
    while len(checkins) < size:
        user = f"u{rng.randrange(users) * (rng.random() > 0.3)}"
        place, seconds = rng.randrange(places), rng.randrange(400) * (2 * HOUR + 1)
        town = homes[place] if rng.random() < 0.9 else rng.choice(list(TOWNS))
        where = position(town) if place % 10 and rng.random() < 0.7 else {"lat": None, "lon": None}
        checkins[user, place, seconds] = visit(
            user, f"p{place}", seconds, category=category(), **where
        )
    edits = []
    for _ in range(places // 2):
        fields = rng.choice(
            [
                position(rng.choice(list(TOWNS))),
                {"lat": None, "lon": None},
                {"category": category()},
                {"private": rng.random() < 0.5},
                {"closed": rng.random() < 0.5},
            ]
        )
        edits.append({"poi_id": f"p{rng.randrange(places + 3)}", **fields})
    return list(checkins.values()), edits
