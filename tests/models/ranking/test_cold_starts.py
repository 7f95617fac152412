"""Sensible lists when little or nothing is known, with the shipped weights."""

import numpy as np

from flaneur.batch.generate import generate
from tests.models.engine.support import DAY, HOUR, MONDAY, TOWNS, learnt, shown, visit


def km(items, lat, lon):
    north = np.array([item.lat - lat for item in items.values()])
    east = np.array([item.lon - lon for item in items.values()]) * np.cos(np.radians(lat))
    return 111.2 * np.hypot(north, east)


def visitors(recommender, items):
    places = recommender.engine.shared.places
    return places.rows["visitors"][places.fields.find(list(items))]


def a_quiet_corner(city):
    return min(({"lat": c["lat"], "lon": c["lon"]} for c in city[:300]), key=lambda p: p["lat"])


def test_a_stranger_with_a_position_gets_places_near_it(city, streamed):
    here = a_quiet_corner(city)
    near = km(shown(streamed, k=10, beta=0, **here), **here)
    assert np.median(near) < np.median(km(shown(streamed, k=10, beta=0), **here)) / 3


def test_a_stranger_with_a_city_gets_its_popular_places(streamed):
    items = shown(streamed, k=10, beta=0, city="Paris")
    everywhere = streamed.engine.shared.places.rows["visitors"][: streamed.status()["places"]]
    assert np.median(visitors(streamed, items)) >= np.quantile(everywhere, 0.97)


def test_one_check_in_is_enough_to_move_the_list(city, streamed):
    here = a_quiet_corner(city)
    streamed.learn([visit("new", "stall", 0, **here)])
    items = shown(streamed, user_id="new", k=10, beta=0, timestamp=MONDAY + 600)
    assert "stall" not in items
    assert np.median(km(items, **here)) < np.median(km(shown(streamed, k=10), **here)) / 3


def test_a_visitor_gets_the_city_they_are_in_and_not_their_own():
    world = generate(6000, users=100, places=800, cities=2, end=MONDAY)
    checkins = world.checkins()
    recommender = learnt(checkins)
    parisian = next(c["user_id"] for c in checkins if c["city"] == world.city_names[0])
    abroad = next(c for c in checkins if c["city"] == world.city_names[1])
    there = {"lat": abroad["lat"], "lon": abroad["lon"]}
    assert km(shown(recommender, user_id=parisian, k=10, **there), **there).max() < 50
    recommender.learn([abroad | {"user_id": parisian, "timestamp": MONDAY + HOUR}])
    assert km(shown(recommender, user_id=parisian, k=10), **there).max() < 50


def test_a_position_where_nothing_is_known_gets_nothing_unless_the_radius_reaches():
    places = [visit("u", town, lat=lat, lon=lon) for town, (lat, lon, _) in TOWNS.items()]
    assert shown(learnt(places), lat=51.5, lon=0) == {}
    assert list(shown(learnt(places), lat=51.5, lon=0, beta=0, radius_km=6000)) == [
        "Paris",
        "New York",
    ]


def test_a_place_with_no_check_ins_is_offered_to_someone_beside_it(city, streamed):
    here = {"lat": a_quiet_corner(city)["lat"] - 0.02, "lon": a_quiet_corner(city)["lon"]}
    streamed.update_places([{"poi_id": "opening", "category": "Bar", **here}])
    assert "opening" in shown(streamed, k=10, **here)


def test_a_query_years_later_is_much_like_one_months_later(streamed):
    def lists(weeks):
        when = MONDAY + 7 * weeks * DAY
        return [set(shown(streamed, user_id=f"u{n}", k=10, timestamp=when)) for n in range(20)]

    months, years = lists(52), lists(52 * 10)
    assert sum(len(a & b) for a, b in zip(months, years, strict=True)) >= 150
    assert len(set.union(*years)) > 30, "the lists are still personal"


def test_with_include_visited_a_daily_habit_comes_first(city, streamed):
    here = a_quiet_corner(city)
    streamed.learn(visit("regular", "usual", -n * DAY, category="Café", **here) for n in range(20))
    streamed.update_places([{"poi_id": "usual"}])
    streamed.learn([visit("regular", city[0]["poi_id"], 5 * HOUR)])
    items = shown(streamed, user_id="regular", k=10, include_visited=True)
    assert next(iter(items)) == "usual"
    assert "you have been before" in items["usual"].reasons
