"""For each kind of question: hidden places, one person's doings, and a few accounts' efforts."""

import pytest

from flaneur import QueryError
from tests.models.engine.support import DAY, HOUR
from tests.models.questions.support import HERE, NOON, checkin, ids, place, tour_of

LATER = NOON + 10 * DAY
QUESTIONS = {
    "feed": {"user_id": "local1"},
    "near me": HERE,
    "map": {"bbox": [-74.01, 40.71, -73.97, 40.75]},
    "search": {"poi_ids": ["target", "other", *(f"Café {n}" for n in range(30))], "k": 10},
    "similar": {"similar_to": "Café 0"},
    "where next": {"from_poi_id": "Café 0"},
    "group": {"user_ids": ["local1", "local2"], "city": "New York"},
    "check-in": {"user_id": "local1", "intent": "checkin"},
    "day out": {"city": "New York"},
}


def answer(recommender, kind, **fields):
    fields = QUESTIONS[kind] | fields
    if kind == "day out":
        return recommender.plan(start=LATER, **fields)
    return recommender.recommend(timestamp=LATER, explore=0, **fields)


def outcome(recommender, poi_id, **query):
    """The reply or the error, with the id taken out."""
    try:
        text = recommender.recommend(timestamp=NOON, **query).model_dump_json()
    except QueryError as error:
        text = f"{error.code} {error.message}"
    return text.replace(poi_id, "?")


def naming(poi_id):
    return [
        {"poi_ids": [poi_id, "Café 0"], "explain": [poi_id]},
        {"similar_to": poi_id},
        {"from_poi_id": poi_id},
        {"exclude_poi_ids": [poi_id], "explain": [poi_id]},
        {"boost": [{"factor": 1e6, "poi_ids": [poi_id]}], "explain": [poi_id]},
        {"boost": [{"factor": 1e-6, "poi_ids": [poi_id]}], "k": 500},
        {"categories": ["Park"], "open": "known", "explain": [poi_id]},
    ]


@pytest.fixture
def with_hidden(town):
    town.update_places([place("flagged", "Café", private=True), place("shut", "Café", closed=True)])
    at = {"user_id": "owner", "timestamp": NOON - DAY}
    town.learn([at | place("house", "Home (private)"), at | place("unnamed", None)])
    town.learn([checkin("owner", "flagged", NOON - 2 * DAY)])
    return town


@pytest.mark.parametrize("hidden", ["house", "flagged", "unnamed", "shut"])
def test_a_place_that_the_user_may_not_see_is_an_unknown_one_in_every_field(with_hidden, hidden):
    askers = (
        {"user_id": "local1"},
        {"user_id": "local1", "intent": "checkin"},
        {"user_id": "owner"},
        {"user_ids": ["owner"], **HERE},
    )
    for asker in askers:
        for seen, unseen in zip(naming(hidden), naming("nowhere"), strict=True):
            expected = outcome(with_hidden, "nowhere", **asker, **unseen)
            assert outcome(with_hidden, hidden, **asker, **seen) == expected, (asker, seen)


def test_only_its_visitor_checking_in_sees_a_private_place(with_hidden):
    own = {"user_id": "owner", "intent": "checkin", "timestamp": NOON}
    assert "house" in ids(with_hidden.recommend(**own))
    assert with_hidden.recommend(**own, from_poi_id="house").items
    boost = [{"factor": 1e6, "poi_ids": ["house", "flagged", "unnamed"]}]
    for kind in QUESTIONS:
        listed = ids(answer(with_hidden, kind, boost=boost))
        assert not {"house", "flagged", "unnamed"} & set(listed), kind


def test_no_answer_tells_which_of_two_people_went_somewhere(town):
    """One is the asker's friend, and has just come from the place that is asked about."""
    town.update_places([place("target", "Café", 0.2), place("other", "Café", 0.2)])
    town.learn(tour_of("other person", ["Gym 48", "Gym 49", "Hotel 49"], ending=NOON - 5 * DAY))
    shared = ["Pub 47", "Pub 48", "Pub 49"]
    town.learn(tour_of("friend", shared, ending=NOON - 5 * DAY) + tour_of("local1", shared))
    town.learn([checkin("friend", "Café 0", LATER - 2 * HOUR)])
    town.learn([checkin("other person", "Hotel 49", LATER - 2 * HOUR)])
    origin = next(item for item in answer(town, "search", k=32).items if item.poi_id == "Café 0")
    town.update_places([{"poi_id": "Hotel 49", "lat": origin.lat, "lon": origin.lon}])

    swapped = town.copy()
    for world, places in ((town, ("target", "other")), (swapped, ("other", "target"))):
        people = zip(("friend", "other person"), places, strict=True)
        world.learn([checkin(user, poi_id, LATER - HOUR) for user, poi_id in people])
    for kind in QUESTIONS.keys() - {"day out"}:
        query = {"user_id": None if kind == "group" else "local1", "poi_ids": ["target", "other"]}
        one, other = (
            {i.poi_id: (round(i.relevance, 2), i.reasons) for i in answer(w, kind, **query).items}
            for w in (town, swapped)
        )
        assert one == other, kind
    boost = [{"factor": 30, "poi_ids": ["target", "other"]}]
    one, other = (answer(w, "day out", user_id="local1", boost=boost) for w in (town, swapped))
    assert [stop.reasons for stop in one.stops] == [stop.reasons for stop in other.stops]


def one_tireless_account():
    places = ("Café 0", "target")
    return [checkin("local9", places[n % 2], LATER - 600 * n) for n in range(1000, 0, -1)]


def a_handful_of_new_accounts():
    return [
        checkin(f"new{n}", poi_id, LATER - ago + n)
        for poi_id, ago in (("Café 0", HOUR), ("target", 600))
        for n in range(6)
    ]


@pytest.mark.parametrize("effort", [one_tireless_account, a_handful_of_new_accounts])
def test_a_few_accounts_cannot_put_a_place_in_any_kind_of_answer(town, effort):
    town.update_places([place("target", "Café", 1, 1)])
    before = {kind: ids(answer(town, kind)) for kind in QUESTIONS}
    town.learn(effort())
    for kind in QUESTIONS:
        after = ids(answer(town, kind))
        assert "target" not in after, kind
        assert len(set(after) - set(before[kind])) <= 2 or kind == "day out", kind
