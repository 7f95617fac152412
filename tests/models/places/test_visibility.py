"""Which places are private, held back or unavailable."""

from itertools import permutations

import pytest

from flaneur import Recommender
from flaneur.models.places.arrays import DESTINATION, ERRAND, PRIVATE, UNAVAILABLE
from tests.models.engine.support import DAY, at, exported, in_batches, learnt, shown, visit


def kind(recommender, poi_id="p"):
    places = recommender.engine.shared.places
    found = places.rows["kind"][places.fields.numbers[poi_id]]
    assert found == ERRAND or (poi_id in shown(recommender)) == (found == DESTINATION)
    return found


def visits(times, category):
    """So many visits by each of some users."""
    return [
        visit(user, "p", day * DAY, category=category)
        for user, days in enumerate(times)
        for day in range(days)
    ]


@pytest.mark.parametrize(
    ("category", "times", "expected"),
    [
        (None, [1], PRIVATE),
        (None, [1, 1], PRIVATE),
        (None, [9, 1, 1], DESTINATION),
        ("Xyzzy", [1, 1], PRIVATE),
        ("Bar", [1], DESTINATION),
        ("Bar", [2, 2], DESTINATION),
        ("Bar", [3], PRIVATE),
        ("Bar", [3, 1], PRIVATE),
        ("Bar", [3, 1, 1], DESTINATION),
        ("Bank", [1], ERRAND),
        ("Bank", [3], PRIVATE),
        ("Home / Work / Other:Home", [1, 1, 1], PRIVATE),
    ],
)
def test_a_place_with_few_visitors_needs_a_public_category_and_no_regular(
    category, times, expected
):
    recommender = in_batches(Recommender(), visits(times, category)[::-1], 2)
    assert kind(recommender) == kind(recommender.copy()) == expected
    recommender.retrain()
    assert kind(recommender) == expected


def test_erasure_holds_a_place_back_and_lets_it_go():
    recommender = learnt(visits([3, 2, 1], "Bar"))
    assert kind(recommender) == DESTINATION
    recommender.forget("2")
    assert kind(recommender) == PRIVATE
    recommender.forget("0")
    recommender.learn(visit("new", "p", n, category="Bar") for n in range(2))
    assert kind(recommender) == DESTINATION


def test_one_checkin_that_says_home_hides_a_place_in_any_order():
    checkins = [*visits([1, 1, 1], "Bar"), visit(0, "p", DAY, category="Home (private)")]
    for order in permutations(checkins):
        recommender = in_batches(Recommender(), order, 1)
        assert kind(recommender) == PRIVATE
    assert kind(learnt(exported(recommender)[2])) == PRIVATE
    assert recommender.copy().status()["private_places"] == 1
    assert recommender.inspect_city("New York")["slots"] == {}
    recommender.forget("0")
    assert (kind(recommender), recommender.status()["private_places"]) == (
        DESTINATION,
        0,
    )


@pytest.mark.parametrize(
    ("entry", "visitors", "expected"),
    [
        ({"category": "Bar"}, 1, DESTINATION),
        ({"private": False}, 1, DESTINATION),
        ({"name": "The Moth"}, 2, PRIVATE),
        ({"name": "The Moth"}, 3, DESTINATION),
        ({"category": "Home", "private": False}, 9, PRIVATE),
    ],
)
def test_the_catalogue_can_say_that_a_place_is_no_home(entry, visitors, expected):
    recommender = learnt([visit("x", "p", category="Home")], [{"poi_id": "p", **entry}])
    in_batches(recommender, visits([1] * visitors, "Bar"), 1)
    assert kind(recommender) == kind(recommender.copy()) == expected


def test_a_deleted_place_stays_hidden_until_it_is_listed_again():
    entry = {"poi_id": "p", "name": "The Moth", "hours": "24/7", "source": "osm"}
    recommender = learnt(visits([1], "Bar"), [entry, {"poi_id": "q", **at()}])
    recommender.update_places([{"poi_id": "p", "deleted": True, "name": "Ignored"}])
    recommender.learn(visits([1, 1, 1], "Bar"))
    _, places, checkins = exported(recommender)
    assert {"poi_id": "p", "deleted": True} in places
    for each in (recommender.copy(), learnt(checkins, places), recommender):
        assert (kind(each), each.status()["places"]) == (UNAVAILABLE, 1)
        assert each.inspect_place("p") is None
    recommender.update_places([{"poi_id": "p", "city": "NYC"}])
    assert kind(recommender) == DESTINATION
    assert recommender.inspect_place("p").keys() == {
        *at(),
        "poi_id",
        "city",
        "category",
    }


def test_a_duplicate_is_hidden_and_a_cycle_keeps_one_place():
    recommender = learnt([], [{"poi_id": p, **at(north_km=n)} for n, p in enumerate("abc")])
    for (poi_id, same_as), left in [("cb", "ab"), ("ba", "a"), ("ac", "a"), ("bb", "b")]:
        recommender.update_places([{"poi_id": poi_id, "same_as": same_as}])
        assert set(shown(recommender)) == set(shown(recommender.copy())) == set(left)
