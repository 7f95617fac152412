from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opening_hours import OpeningHours

from flaneur.batch.generate import generate
from flaneur.models.geo import gazetteer, timezones
from flaneur.models.geo.distance import to_e7
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.places.categories import Categories
from flaneur.models.places.schedules import read_week
from flaneur.models.settings import ModelSettings


@pytest.fixture(scope="module")
def world():
    return generate()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(*[st.integers(0, 300)] * 3, st.integers(1, 40), st.integers(1, 30))
def test_sizes_are_exact(more_users, more_places, more_checkins, cities, days):
    users, places, end = cities + more_users, cities + more_places, 1_800_000_000
    checkins = max(users, places) + more_checkins
    made = generate(checkins, users=users, places=places, cities=cities, days=days, end=end)

    assert len(set(zip(made.user, made.time, strict=True))) == len(made) == checkins
    assert (len(set(made.user)), len(set(made.place))) == (users, places)
    assert len(set(gazetteer.city_of(to_e7(made.places.lat), to_e7(made.places.lon)))) == cities
    assert (np.diff(made.time) >= 0).all()
    assert end - days * 86_400 - checkins <= made.time[0] <= made.time[-1] <= end


@pytest.mark.parametrize(
    "sizes",
    [{"users": 101}, {"places": 101}, {"cities": 0}, {"cities": 3, "users": 2}, {"days": 0}],
)
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match=r"must|needs"):
        generate(100, **sizes)


def test_the_seed_decides_everything():
    assert generate(500).records() == generate(500).records() != generate(500, seed=1).records()


def test_dicts_and_json_are_the_same_valid_messages():
    made = generate(500, cities=3)
    dicts = [message for batch in made.batches(64) for message in batch]
    records = [record for batch in made.record_batches(99) for record in batch]

    assert [orjson.loads(value) for _, value in records] == dicts
    assert [key.decode() for key, _ in records] == [message["user_id"] for message in dicts]
    assert [CheckIn(**message).timestamp.timestamp() for message in dicts] == made.time.tolist()
    assert all(message["city"].endswith("(generated)") for message in dicts)


def test_rhythms_follow_each_citys_own_clock():
    by_category = {}
    for message in generate(cities=6).checkins():
        zone = ZoneInfo(timezones.zone_of(message["lat"], message["lon"]))
        local = datetime.fromisoformat(message["timestamp"]).astimezone(zone)
        by_category.setdefault(message["category"], []).append(local)

    assert np.mean([6 <= time.hour < 14 for time in by_category["Bakery"]]) > 0.7
    assert np.mean([not 3 <= time.hour < 17 for time in by_category["Bar"]]) > 0.7
    assert np.mean([time.weekday() >= 5 for time in by_category["Office"]]) < 0.12
    assert np.mean([time.weekday() >= 5 for time in by_category["Museum"]]) > 0.35


def test_people_have_habits_and_walk_short_hops(world):
    order = np.lexsort((world.time, world.user))
    user, place, time = world.user[order], world.place[order], world.time[order]
    km = 111 * np.hypot(np.diff(world.places.lat[place]), 0.66 * np.diff(world.places.lon[place]))
    same, soon = np.diff(user) == 0, np.diff(time) < 2 * 3600

    assert np.median(km[same & soon]) < 0.5 < 1 < np.median(km[same & ~soon])
    assert 0.4 < len(set(zip(user, place, strict=True))) / len(world) < 0.8


def test_friends_arrive_together(world):
    order = np.lexsort((world.time, world.place))
    together = (np.diff(world.place[order]) == 0) & (np.diff(world.time[order]) < 600)
    friends = (np.diff(world.user[order] // 4) == 0) & (np.diff(world.user[order]) != 0)
    assert friends[together].mean() > 0.5


def test_homes_are_private_and_mostly_their_owners(world):
    private = Categories(ModelSettings()).is_private
    visits = [(m["poi_id"], m["user_id"]) for m in world.checkins() if private(m["category"])]
    assert len(visits) > 200
    assert len(set(visits)) < 1.1 * len(dict(visits))


def test_the_listings_are_valid_and_open_when_most_people_go(world):
    listings = {place["poi_id"]: Place(**place) for place in world.listings()}
    hours = {poi_id: place.hours for poi_id, place in listings.items() if place.hours}
    assert all(map(read_week, hours.values()))
    assert 0.8 < len(hours) / len(listings) < 1
    assert not any(place.category.startswith("Home") for place in listings.values())
    assert {"price", "chain", "vegan"} < {name for p in listings.values() for name in p.attributes}

    paris = ZoneInfo("Europe/Paris")
    is_open = [
        OpeningHours(text, paris).is_open(datetime.fromtimestamp(time, paris))
        for place, time in zip(world.place[:3000], world.time.tolist(), strict=False)
        if (text := hours.get(f"p{place}"))
    ]
    assert np.mean(is_open) > 0.7
