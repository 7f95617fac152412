"""Re-ranking, maps, similar places, where next, guessed hours, boosts and explanations."""

import pytest

from flaneur import QueryError
from tests.models.engine.support import DAY, HOUR
from tests.models.questions.support import (
    HERE,
    NOON,
    ask,
    checkin,
    crowd,
    ids,
    kinds,
    place,
    position,
    reproducible,
    scattered,
    tour_of,
)


def relevance(reply):
    return {item.poi_id: item.relevance for item in reply.items}


def test_a_thousand_places_are_reranked_with_errands_and_visited_ones(town, catalogue):
    town.update_places(more := scattered(["Bank", "Bar"], each=125, km=300, prefix="far "))
    given = [each["poi_id"] for each in catalogue + more]
    reply = ask(town, user_id="local1", poi_ids=given, beta=0)
    assert (len(given), sorted(ids(reply))) == (1000, sorted(given))
    assert list(relevance(reply).values()) == sorted(relevance(reply).values(), reverse=True)
    assert not [each for each in ids(reply)[:50] if each.startswith("far")]
    backwards = ask(town, user_id="local1", poi_ids=given[::-1], beta=0)
    assert relevance(backwards) == pytest.approx(relevance(reply), rel=1e-3, abs=1e-9)


def test_a_duplicate_is_ranked_and_excluded_as_its_original(town):
    town.update_places([{"poi_id": "Bar 1", "same_as": "Bar 0"}])
    assert ids(ask(town, poi_ids=["Bar 1", "Bar 0", "nowhere"])) == ["Bar 0"]
    assert ids(ask(town, poi_ids=["Bar 0", "Bar 2"], exclude_poi_ids=["Bar 1"])) == ["Bar 2"]


@pytest.mark.parametrize("user_id", [None, "local1"])
def test_pins_reach_across_a_rectangle_with_one_busy_corner(town, user_id):
    town.update_places(scattered(["Café", "Park", "Bakery"], each=150, km=20, prefix="out "))
    low, high = position(-2, -2), position(19, 19)
    box = [low["lon"], low["lat"], high["lon"], high["lat"]]
    reply = ask(town, user_id=user_id, bbox=box, k=20)
    ninths = {
        tuple(int(3 * (getattr(pin, x) - low[x]) / (high[x] - low[x])) for x in low)
        for pin in reply.items
    }
    assert len(ninths) >= 7
    assert {pin.distance_km for pin in reply.items} == {None}


@pytest.mark.parametrize("hour", [0, 12])
@pytest.mark.parametrize("like", ["Art Museum 0", "unvisited"])
def test_similar_places_are_of_the_same_kind_at_any_hour(town, like, hour):
    town.update_places([place("unvisited", "Art Museum")])
    reply = ask(town, similar_to=like, timestamp=NOON + hour * HOUR)
    assert like not in ids(reply)
    assert set(kinds(reply)) <= {"Art Museum", "History Museum"}
    assert kinds(reply).count("Art Museum") >= 5


def test_places_like_an_errand_are_errands(town):
    assert set(kinds(ask(town, similar_to="Bank 0"))) == {"Bank"}


def test_a_place_is_not_like_itself_under_another_id(town):
    town.update_places([place(poi_id, "Bar", name="The Owl") for poi_id in ("owl", "owl again")])
    assert "owl again" not in ids(ask(town, similar_to="owl", k=500))


def test_similar_places_share_attributes_though_others_are_nearer():
    thai = {"cuisine": "thai", "price": 1}
    nearby = scattered(["Restaurant"], each=400, km=1, attributes={"cuisine": "greek", "price": 3})
    alike = [place(f"thai {n}", "Restaurant", 1.5 * bool(n), attributes=thai) for n in range(2)]
    reply = ask(reproducible(nearby + alike), similar_to="thai 0", k=20)
    assert "offers much the same" in reply.items[ids(reply).index("thai 1")].reasons


def test_a_category_outside_the_tree_has_similar_places_too():
    places = [place(f"odd {n}", "Zorbarium", n / 10, attributes={"price": 1}) for n in range(3)]
    assert set(ids(ask(reproducible(places), similar_to="odd 0"))) == {"odd 1", "odd 2"}


def pair_of_bars(town, visits):
    """How `a` stands against `b`, which is beside it, as places like `origin`."""
    town.update_places([place("origin", "Bar"), place("a", "Bar", 0.3), place("b", "Bar", 0.3)])
    town.learn(sorted(visits, key=lambda visit: visit["timestamp"]))
    found = relevance(ask(town, similar_to="origin", poi_ids=["a", "b"], model="popular"))
    return found["a"] / found["b"]


def visits_by(first, poi_id, hour):
    return [checkin(f"local{first + n}", poi_id, NOON + hour * HOUR + n) for n in range(8)]


def test_similar_places_share_visitors(town):
    visits = visits_by(0, "origin", 0) + visits_by(0, "a", 24) + visits_by(10, "b", 24)
    assert pair_of_bars(town, visits) > 2


def test_similar_places_share_a_rhythm(town):
    visits = visits_by(0, "origin", 0) + visits_by(10, "a", 24) + visits_by(20, "b", 36)
    assert pair_of_bars(town, visits) > 2


def test_similar_places_follow_the_user(town):
    lists = [ids(ask(town, similar_to="Bar 0", user_id=user)) for user in (None, "local1")]
    assert lists[0] != lists[1]


def test_where_next_is_near_and_where_people_go_from_there(town):
    town.update_places([place("gate", "Park", 5), *(place(n, "Café", 5.3) for n in ("a", "b"))])
    for day in range(12):
        user, time = f"local{day}", NOON + day * DAY
        town.learn([checkin(user, "gate", time), checkin(user, "a", time + HOUR)])
        town.learn([checkin(f"local{day + 50}", "b", time + HOUR)])
    reply = ask(town, from_poi_id="gate", timestamp=NOON + 12 * DAY + HOUR, beta=0)
    assert ids(reply)[0] == "a"
    assert "gate" not in ids(reply)


@pytest.mark.parametrize("field", ["similar_to", "from_poi_id"])
def test_an_unknown_place_is_an_error(town, field):
    with pytest.raises(QueryError, match=field) as caught:
        ask(town, **{field: "nowhere"})
    assert caught.value.code == "unknown_place"


def test_a_hardware_store_ranks_low_at_three_unless_its_hours_say_open():
    places = [place("tools", "Hardware Store"), place("all night", "Hardware Store", hours="24/7")]
    recommender = reproducible([*places, place("bar", "Bar")])
    by_day, by_night = (
        relevance(ask(recommender, **HERE, timestamp=NOON + hours * HOUR)) for hours in (0, 15)
    )
    assert by_day["tools"] > by_day["bar"]
    assert by_night["tools"] < min(by_night["bar"], by_night["all night"]) / 3


@pytest.mark.parametrize(
    "target", [{"poi_ids": ["far"]}, {"categories": ["Outdoors"]}, {"where": {"deal": True}}]
)
def test_a_boost_multiplies_relevance_and_finds_its_places(town, target):
    town.update_places([place("far", "Garden", 9, attributes={"deal": True})])
    assert "far" not in ids(ask(town, **HERE, k=100))
    reply = ask(town, **HERE, exclude_categories=["Park"], boost=[{"factor": 1e6} | target])
    assert [item.poi_id for item in reply.items if item.boosted] == ids(reply)[:1] == ["far"]

    def ratio(factor):
        found = relevance(ask(town, poi_ids=["far", "Café 0"], boost=[{"factor": factor} | target]))
        return found["far"] / found["Café 0"]

    assert [ratio(3), ratio(0.5)] == pytest.approx([3 * ratio(1), 0.5 * ratio(1)], rel=1e-3)


def test_lowering_what_is_all_around_brings_in_what_is_not():
    parks = [place(f"park {n}", "Park", 3, n / 10) for n in range(10)]
    recommender = reproducible(scattered(["Café"], each=900, km=0.5) + parks)
    reply = ask(recommender, **HERE, beta=0, boost=[{"factor": 1e-6, "categories": ["Café"]}])
    assert set(kinds(reply)) == {"Park"}
    assert not any(item.boosted for item in reply.items)


def test_an_explanation_says_what_held_a_place_back_and_changes_nothing(town):
    town.update_places([place("far", "Café", 30), place("tools", "Hardware Store")])
    query = HERE | {"user_id": "local1", "timestamp": NOON + 14 * HOUR}
    reply = ask(town, **query, explain=["far", "tools", "nowhere"])
    far, tools, nowhere = reply.explanations
    assert "farther away" in far.held_back
    assert "places like it are usually shut then" in tools.held_back
    assert min(far.rank, tools.rank) > 10
    assert (nowhere.filter, nowhere.rank) == ("unknown", None)
    assert reply.items == ask(town, **query).items


def test_a_travellers_tastes_travel(town):
    paris = {"lat": 48.853, "lon": 2.349}
    tastes = {"reader": "Bookstore", "diner": "Sushi Restaurant"}
    at_home = scattered([*tastes.values(), "Park", "Café", "Bar"], each=12, prefix="Paris ")
    town.update_places(at_home := [each | paris for each in at_home])
    town.learn(crowd(at_home, users=30, each=5, prefix="parisian"))
    strangers = ask(town, city="New York")
    for user, kind in tastes.items():
        town.learn(tour_of(user, [f"Paris {kind} {n}" for n in range(12)]))
        reply = ask(town, user_id=user, city="New York")
        assert kinds(reply).count(kind) >= max(3, kinds(strangers).count(kind) + 2)
