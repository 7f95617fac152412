"""Cities come from coordinates, and go by the names their places give them."""

import pytest

from flaneur import QueryError
from tests.models.engine.support import at, learnt, shown, visit

OREGON, MAINE = {"lat": 45.52, "lon": -122.68}, {"lat": 43.66, "lon": -70.26}


def error_of(recommender, city):
    with pytest.raises(QueryError) as caught:
        recommender.recommend(city=city)
    return caught.value


@pytest.mark.parametrize("name", ["New York", " nyc ", "NEW YORK CITY", "NYC, NY", "New York, US"])
def test_all_of_a_citys_names_are_one_city(name):
    labels = ["New York", "New York", "NYC", None]
    checkins = [visit("a", n, city=label, **at(north_km=n)) for n, label in enumerate(labels)]
    recommender = learnt([*checkins, visit("a", "louvre", **at("Paris"))])
    assert set(shown(recommender, city=name)) == {"0", "1", "2", "3"}
    assert recommender.recommend(city=name).city == "New York"


def test_the_two_portlands_are_two_cities():
    recommender = learnt([visit("a", "west", city="Portland", **OREGON)])
    assert set(shown(recommender, city="portland")) == {"west"}

    recommender.learn([visit("a", "east", city="Portland", **MAINE)])
    error = error_of(recommender, "Portland")
    assert error.code == "ambiguous_city"
    for name, place in (("Portland, OR, US", "west"), ("Portland, ME, US", "east")):
        assert name in error.message
        assert set(shown(recommender, city=name)) == {place}
    assert set(shown(recommender, city="portland,me")) == {"east"}
    assert "Portland, ME, US" in error_of(recommender, "Portland, Maine").message


@pytest.mark.parametrize("name", ["Atlantis", "Tokyo", "New York, FR", "", ","])
def test_a_city_with_no_places_is_unknown(name):
    assert error_of(learnt([visit("a", "p")]), name).code == "unknown_city"


def test_a_stray_label_does_not_make_a_name_ambiguous():
    checkins = [visit("a", n, city="New York") for n in range(20)]
    checkins += [visit("a", "stray", city="Paris"), visit("a", "louvre", **at("Paris"))]
    assert set(shown(learnt(checkins), city="Paris")) == {"louvre"}


def test_every_city_answers_to_its_full_name_and_its_own():
    spots = {
        "uptown": {"lat": 35.227, "lon": -80.843, "city": "Charlotte"},
        "downtown": {"lat": 35.22, "lon": -80.84, "city": "Charlotte"},
        "outskirts": {"lat": 35.67, "lon": -80.47, "city": "Charlotte"},
        "comma": {**at(), "city": "Big Apple, The"},
        "ocean": {"lat": 0.3, "lon": -29.3},
    }
    recommender = learnt(visit("a", place, **fields) for place, fields in spots.items())
    cities = recommender.engine.cities()
    found = [sorted(shown(recommender, city=city["full_name"])) for city in cities]
    assert sorted(found) == [["comma"], ["downtown", "uptown"], ["ocean"], ["outskirts"]]
    assert all(recommender.recommend(city=city["name"]).items for city in cities)
    assert set(shown(recommender, city="Charlotte")) == {"downtown", "uptown"}


def test_a_name_goes_when_its_last_place_gives_it_up():
    recommender = learnt([], [{"poi_id": "p", "city": "Gotham", **at()}])
    assert recommender.recommend(city="gotham").city == "Gotham"
    recommender.update_places([{"poi_id": "p", "city": None}])
    assert error_of(recommender, "Gotham").code == "unknown_city"
    recommender.update_places([{"poi_id": "p", **at("Paris")}])
    assert [city["name"] for city in recommender.engine.cities()] == ["Paris"]


def test_the_default_city_is_where_the_user_is_or_last_was():
    checkins = [visit("a", "p"), visit("b", "q"), visit("a", "louvre", 60, **at("Paris"))]
    recommender = learnt(checkins)
    recommender.learn([visit("a", "q", -60)])
    assert recommender.recommend(user_id="a").city == "Paris"
    assert recommender.recommend(user_id="a", **at()).city == "New York City"
    assert recommender.recommend().city == "New York City"
