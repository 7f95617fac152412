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


def inside(recommender, text):
    return set(shown(recommender, city=text))


def test_a_lost_minus_sign_does_not_make_a_name_ambiguous():
    for name in ("Charlotte", "Queen Town"):
        checkins = [visit("a", n, city=name, lat=35.22, lon=-80.84) for n in range(3)]
        recommender = learnt([*checkins, visit("b", "stray", city=name, lat=35.22, lon=80.84)])
        assert set(shown(recommender, city=name)) == {"0", "1", "2"}


def test_one_account_cannot_rename_a_city():
    recommender = learnt([visit("a", n) for n in range(5)])
    recommender.learn([visit("bot", n, 60, city="asdf") for n in range(100)])
    assert recommender.recommend(**at()).city == "New York City"


def test_a_label_that_enough_visitors_give_names_the_city():
    recommender = learnt([visit(f"u{n}", "p", city="Gotham") for n in range(6)])
    assert recommender.recommend(**at()).city == "Gotham"
    recommender.forget("u0")
    assert recommender.recommend(**at()).city == "New York City"


def test_a_city_answers_to_its_name_in_other_languages_and_without_accents():
    positions = {"lodz": (51.76, 19.46), "munich": (48.14, 11.57), "copenhagen": (55.68, 12.57)}
    recommender = learnt([], [{"poi_id": p, "lat": y, "lon": x} for p, (y, x) in positions.items()])
    names = {"Lodz": "lodz", "ŁÓDŹ": "lodz", "München": "munich", "Muenchen, DE": "munich"}
    for name, place in (names | {"København": "copenhagen"}).items():
        assert set(shown(recommender, city=name)) == {place}


def test_a_district_is_its_own_area_and_a_borough_covers_its_neighbourhoods():
    positions = {
        "hoboken": (40.7400, -74.0300),
        "jersey city": (40.7190, -74.0430),
        "chelsea piers": (40.7470, -74.0090),
        "seaport": (40.7060, -74.0030),
        "dumbo": (40.7030, -73.9890),
        "greenpoint": (40.7330, -73.9550),
        "coney island": (40.5750, -73.9800),
        "hunters point": (40.7430, -73.9540),
        "stadium": (40.8296, -73.9262),
    }
    places = [{"poi_id": p, "lat": y, "lon": x} for p, (y, x) in positions.items()]
    recommender = learnt([], places)
    assert inside(recommender, "Hoboken") == inside(recommender, "hoboken, NJ") == {"hoboken"}
    assert inside(recommender, "Brooklyn") == {"dumbo", "greenpoint", "coney island"}
    assert inside(recommender, "Manhattan, New York City") == {"chelsea piers", "seaport"}
    assert inside(recommender, "Greenpoint") == {"greenpoint"}
    assert inside(recommender, "Bronx") == {"stadium"}
    assert inside(recommender, "New York") == set(positions)
    assert recommender.recommend(city="brooklyn").city == "Brooklyn"
    assert error_of(recommender, "Staten Island").code == "unknown_city"


def test_a_label_for_a_small_town_means_the_towns_where_it_is_used():
    places = [{"poi_id": f"p{n}", **at()} for n in range(20)]
    places.append({"poi_id": "ferry", "city": "Weehawken", "lat": 40.776, "lon": -74.011})
    assert inside(learnt([], places), "Weehawken") == {"ferry"}


def test_every_city_answers_to_its_full_name_and_its_own():
    positions = {
        "uptown": {"lat": 35.227, "lon": -80.843, "city": "Charlotte"},
        "downtown": {"lat": 35.22, "lon": -80.84, "city": "Charlotte"},
        "outskirts": {"lat": 35.67, "lon": -80.47, "city": "Charlotte"},
        "comma": {**at(), "city": "Big Apple, The"},
        "ocean": {"lat": 0.3, "lon": -29.3},
    }
    recommender = learnt(visit("a", place, **fields) for place, fields in positions.items())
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
