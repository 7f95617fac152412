"""Every field of a query, and what a reply promises. Nothing here depends on the ranking."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur import Query, QueryError, Recommender
from tests.models.engine.support import DAY, HOUR, MONDAY, at, learnt, shown, visit

MODELS = ["blend", "mgm", "popular", "bpr", "bprlr1"]
KINDS = ["Bar", "Café", "Park", "Gym", "Museum"]
STREET = {
    f"p{n}": {"category": [KINDS[n % 5], "Rare"] if n % 299 == 0 else [KINDS[n % 5]]}
    | at(north_km=n / 100)
    for n in range(900)
}
"""Places ten metres apart, more than one search is likely to return."""
ABROAD = {f"t{n}": {"category": ["Bar"]} | at("Tokyo", n / 100) for n in range(5)}
VISITED = {"p0", "p7", "p598", "t1"}


@pytest.fixture(scope="module")
def street():
    places = STREET | ABROAD
    checkins = [visit(f"u{n % 40}", p, n, **places[p]) for n, p in enumerate(places)]
    checkins += [visit(f"v{n}", f"p{n % 30}", n, **STREET[f"p{n % 30}"]) for n in range(300)]
    checkins += [visit("me", p, HOUR - n, **places[p]) for n, p in enumerate(sorted(VISITED))]
    return learnt(checkins)


def km_from(lat, place):
    return abs(place["lat"] - lat) * 111.19508 if place["lon"] == at()["lon"] else math.inf


_kinds = st.lists(st.sampled_from([*KINDS, "Rare", " rare", "Unheard of"]), min_size=1, max_size=3)
_queries = st.fixed_dictionaries(
    {"k": st.sampled_from([1, 10, 60, 500]), "model": st.sampled_from(MODELS)},
    optional={
        "user_id": st.sampled_from(["me", "stranger"]),
        "beta": st.sampled_from([0, 0.5, 1]),
        "variety": st.sampled_from([0, 1]),
        "radius_km": st.sampled_from([0.001, 0.055, 2.005]),
        "city": st.sampled_from(["New York", "Tokyo"]),
        "categories": _kinds,
        "exclude_categories": _kinds,
        "exclude_poi_ids": st.sampled_from([["p0", "nowhere"], list(STREET)[:880]]),
        "include_visited": st.booleans(),
    },
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(_queries, st.sampled_from([0, 4.0, 30.0]))
def test_a_reply_holds_k_places_that_pass_the_filters_or_all_that_do(street, query, north_km):
    here = at(north_km=north_km)
    keep, drop = (
        {name.strip().title() for name in query.get(field, ())}
        for field in ("categories", "exclude_categories")
    )
    barred = set(query.get("exclude_poi_ids", ()))
    if query.get("user_id") == "me" and not query.get("include_visited"):
        barred |= VISITED
    places = {None: STREET | ABROAD, "New York": STREET, "Tokyo": ABROAD}[query.get("city")]
    positioned = north_km or "radius_km" in query
    if "city" not in query and (positioned or query.get("user_id") == "me"):
        places = STREET  # Tokyo is more than a day's trip away.
    passing = {
        poi_id
        for poi_id, place in places.items()
        if poi_id not in barred
        and (not keep or keep.intersection(place["category"]))
        and drop.isdisjoint(place["category"])
        and km_from(here["lat"], place) <= query.get("radius_km", math.inf)
    }
    found = shown(street, **query, **(here if positioned else {}))
    assert set(found) <= passing
    assert len(found) == min(query["k"], len(passing))


def test_the_defaults_and_what_is_echoed(street):
    reply = street.recommend(user_id="me", request_id=7)
    assert (reply.request_id, reply.status, reply.user_id) == ("7", "ok", "me")
    assert (reply.beta, reply.variety, len(reply.items), reply.model_version) == (0.3, 0.3, 10, 0)
    assert street.recommend(beta=0.8).variety == 0.8
    assert street.recommend(beta=0.8, variety=0).variety == 0
    assert len(street.recommend(Query(k=3, beta=0), k=4).items) == 4


@pytest.mark.parametrize("model", MODELS)
def test_relevance_is_relative_to_the_best_place(street, model):
    items = street.recommend(user_id="me", model=model, beta=0, k=50).items
    relevance = [item.relevance for item in items]
    assert relevance[0] == pytest.approx(1)
    assert relevance == sorted(relevance, reverse=True)
    assert relevance[-1] >= 0


def test_the_figures_of_a_reply_follow_from_its_items(street):
    reply = street.recommend(user_id="me", beta=0.4, variety=0, timestamp=MONDAY)
    relevance = sum(item.relevance for item in reply.items)
    assert reply.coverage == pytest.approx(sum(i.coverage_gain for i in reply.items), rel=1e-4)
    assert reply.score == pytest.approx(0.6 * relevance + 0.4 * reply.coverage, rel=1e-4)
    mains = [item.categories[0] for item in reply.items]
    entropy = -sum(math.log(mains.count(main) / 10) for main in mains) / 10
    assert reply.diversity == pytest.approx(entropy / math.log(10), abs=1e-4)


def test_beta_and_variety_of_one_spread_the_list_over_the_categories(street):
    for query in ({"beta": 1, "variety": 0}, {"beta": 0, "variety": 1}):
        items = shown(street, user_id="me", k=5, city="New York", **query).values()
        assert {item.categories[0] for item in items} == set(KINDS)


@pytest.mark.parametrize(("slots", "expected"), [("day", {"bar", "café"}), ("part", {"café"})])
def test_the_timestamp_picks_the_slot_to_cover(slots, expected):
    times = {"café": -3 * HOUR, "bar": 9 * HOUR, "park": DAY}
    recommender = learnt([visit("a", p, t, category=p) for p, t in times.items()], slots=slots)

    def covering(timestamp):
        items = shown(recommender, beta=1, timestamp=timestamp)
        return {place for place, item in items.items() if item.coverage_gain > 0}

    assert covering("2024-03-11T09:00:00") == covering("2024-03-11T13:00:00Z") == expected
    assert covering(MONDAY + DAY) == {"park"}
    assert covering(MONDAY + 3 * DAY) == set(times)


@pytest.mark.parametrize("user_id", [None, "stranger"])
def test_an_unknown_user_gets_the_anonymous_answer(street, user_id):
    reply = street.recommend(user_id=user_id, timestamp=MONDAY, **at("Tokyo"), k=5)
    assert (reply.personalized, reply.user_id, reply.city) == (False, user_id, "Tokyo")
    assert reply.items == street.recommend(timestamp=MONDAY, **at("Tokyo"), k=5).items
    assert street.inspect_user("stranger") is None


def test_distances_appear_only_for_a_position_in_the_query(street):
    for place, item in shown(street, user_id="me", k=30, radius_km=9, **at()).items():
        assert item.distance_km == pytest.approx(km_from(at()["lat"], STREET[place]), abs=0.002)
    for item in shown(street, user_id="me", k=30).values():
        assert "distance_km" not in item.model_dump()
        assert not {"km", "m"} & set(" ".join(item.reasons).split())


def test_a_new_checkin_shows_in_the_next_answer(street):
    recommender = street.copy()
    first = recommender.recommend(user_id="me").items[0].poi_id
    recommender.learn([visit("me", first, DAY), visit("new", "fresh", DAY, category="Zoo")])
    assert first not in shown(recommender, user_id="me")
    assert set(shown(recommender, user_id="me", categories=["zoo"])) == {"fresh"}
    assert recommender.recommend(user_id="new").personalized


@pytest.mark.parametrize("query", [{}, {"user_id": "a"}, {**at(), "radius_km": 1, "beta": 1}])
def test_an_empty_store_gives_an_empty_list(query):
    reply = Recommender().recommend(**query)
    assert (reply.status, reply.items, reply.city, reply.personalized) == ("ok", [], None, False)
    assert (reply.score, reply.coverage, reply.diversity) == (0, 0, 0)


@pytest.mark.parametrize(
    "stamp", ["1938-04-24T22:13:20Z", 0, "0001-01-02T00:00:00", "9999-12-30T00:00:00Z"]
)
def test_any_timestamp_is_answered(street, stamp):
    reply = street.recommend(user_id="me", timestamp=stamp)
    assert len(reply.items) == 10
    assert math.isfinite(reply.score)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"k": 0}, "k"),
        ({"k": 501}, "k"),
        ({"beta": 1.1}, "beta"),
        ({"variety": math.nan}, "variety"),
        ({"radius_km": 1}, "needs lat and lon"),
        ({"radius_km": 0, **at()}, "radius_km"),
        ({"lat": 40.72}, "together"),
        ({"model": "best"}, "model"),
        ({"categories": "Bar"}, "categories"),
        ({"exclude_category": ["Bar"]}, "exclude_category"),
    ],
)
def test_an_invalid_query_names_its_fault(street, query, words):
    with pytest.raises(QueryError, match=words) as caught:
        street.recommend(**query)
    assert caught.value.code == "invalid_query"
    assert "40.72" not in caught.value.message


@pytest.mark.parametrize(
    ("sampler", "good", "bad"), [("uniform", "bprlr1", "bprlr2"), ("nearby", "bprlr2", "bpr")]
)
def test_a_model_that_the_factors_do_not_support_is_an_error(history, sampler, good, bad):
    recommender = learnt(history[:500], sampler=sampler)
    assert len(recommender.recommend(user_id=history[0]["user_id"], model=good).items) == 10
    with pytest.raises(QueryError, match="sampler") as caught:
        recommender.recommend(model=bad)
    assert caught.value.code == "unsupported_model"
