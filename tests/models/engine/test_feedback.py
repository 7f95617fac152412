"""Feedback shapes the very next answer."""

import pytest

from benchmarks.feedback import KINDS, START, Simulation
from tests.models.engine.streams import undo
from tests.models.engine.support import DAY

NEW = "newcomer"


@pytest.fixture(scope="module")
def simulation():
    return Simulation(seed=3, tested=40, others=150, places=600)


@pytest.fixture
def recommender(simulation):
    return simulation.recommender.copy()


def event(kind, user=50, day=0, **fields):
    return {"type": kind, "user_id": user, "timestamp": START + day * DAY} | fields


def ask(recommender, user=50, day=0, **query):
    return recommender.recommend(user_id=user, timestamp=START + day * DAY, **query)


def ids(reply):
    return [item.poi_id for item in reply.items]


def count(reply, category):
    return sum(category in item.categories for item in reply.items)


def of_category(simulation, category):
    return [place["poi_id"] for place in simulation.places if place["category"] == category]


def test_a_dislike_is_final_until_it_is_undone(recommender):
    before = ask(recommender)
    place = ids(before)[0]
    dislike = event("dislike", poi_id=place)
    recommender.learn([dislike, event("like", day=1, poi_id=place)])
    for query in ({"k": 500}, {"intent": "checkin"}, {"model": "popular"}, {"poi_ids": [place]}):
        assert place not in ids(ask(recommender, day=900, **query))
    assert ask(recommender, explain=[place]).explanations[0].filter == "disliked"
    recommender.learn([undo(dislike), undo(event("like", day=1, poi_id=place))])
    assert ask(recommender) == before


@pytest.mark.parametrize(
    ("kind", "sign"), [("like", 1), ("save", 1), ("click", 1), ("dislike", -1)]
)
def test_feedback_teaches_taste_for_other_places_of_the_category(
    simulation, recommender, kind, sign
):
    told = of_category(simulation, "Bakery")[:6]
    query = {"k": 100, "beta": 0, "exclude_poi_ids": told}
    before, others = ask(recommender, **query), ask(recommender, 51)
    recommender.learn(event(kind, poi_id=place) for place in told)
    assert sign * (count(ask(recommender, **query), "Bakery") - count(before, "Bakery")) > 0
    assert ask(recommender, 51) == others


def test_a_like_teaches_bpr(recommender):
    def relevance():
        items = ask(recommender, model="bpr", beta=0, k=500).items
        return {item.poi_id: item.relevance for item in items}

    rows, fields = recommender.engine.shared.places.rows, recommender.engine.shared.places.fields
    before = relevance()
    place = next(each for each in list(before)[30:] if rows["visitors"][fields.numbers[each]] > 10)
    recommender.learn([event("like", poi_id=place)])
    assert relevance()[place] > before[place]


@pytest.mark.parametrize("user", [NEW, *range(48, 54)])
def test_four_ignored_days_replace_half_a_list_which_then_recovers(recommender, user):
    fresh = {day: ids(ask(recommender, user, day)) for day in (4, 116)}
    recommender.learn(event("shown", user, day, poi_ids=fresh[4] + fresh[116]) for day in range(4))
    reply = ask(recommender, user, 4)
    assert len(set(ids(reply)) & set(fresh[4])) <= 5
    assert reply.personalized == (user != NEW)
    assert len(set(ids(ask(recommender, user, 116))) & set(fresh[116])) >= 9


def test_one_days_impressions_count_once_and_a_clicked_place_was_not_ignored(recommender):
    listed, other = ids(ask(recommender)), recommender.copy()
    shown = event("shown", poi_ids=listed)
    recommender.learn(shown | {"timestamp": START - n} for n in range(20))
    other.learn([shown | {"timestamp": START - 19}])
    assert ask(recommender) == ask(other)
    recommender.learn([*(event("shown", day=-n, poi_ids=listed) for n in range(5))])
    recommender.learn([event("click", poi_id=listed[0])])
    assert listed[0] in ids(ask(recommender))


def test_stated_tastes_alone_make_a_list_personal_with_each_category_in_it(recommender):
    wanted = ["Record Shop", "Nightclub", "Library", "Pub", "Wine Bar"]
    unwanted = ask(recommender, NEW).items[0].categories
    recommender.learn(
        [
            event("tastes", NEW, categories=[*wanted, "No such"], exclude_categories=unwanted),
            event("tastes", NEW, -1, categories=["Gym"]),
        ]
    )
    reply = ask(recommender, NEW)
    assert reply.personalized and all(count(reply, each) for each in {*wanted} - {*unwanted})
    assert not count(ask(recommender, NEW, k=200), *unwanted)
    assert count(ask(recommender, NEW, categories=unwanted), *unwanted) == 10


def test_stated_tastes_yield_to_behaviour(simulation, recommender):
    recommender.learn([event("tastes", NEW, categories=["Clothing Store"])])
    before = count(ask(recommender, NEW), "Clothing Store")
    went = of_category(simulation, "Bar") + of_category(simulation, "Bistro")
    recommender.learn(event("checkin", NEW, -n, poi_id=place) for n, place in enumerate(went, 1))
    assert count(ask(recommender, NEW), "Clothing Store") < before


def test_a_group_uses_its_members_tastes_and_not_their_places(simulation, recommender):
    query = {"user_ids": ["a", "b"], "city": simulation.places[0]["city"], "timestamp": START}
    before = recommender.recommend(**query)
    recommender.learn(event("shown", "a", -day, poi_ids=ids(before)) for day in range(5))
    assert recommender.recommend(**query) == before
    recommender.learn(event("tastes", user, categories=["Gym"]) for user in "ab")
    assert count(recommender.recommend(**query), "Gym") > count(before, "Gym")


def test_a_sensitive_place_is_not_tied_to_the_user_in_a_reason(simulation, recommender):
    place = simulation.places[0] | {"poi_id": "chapel", "category": "Church"}
    recommender.update_places([place])
    recommender.learn(
        [event("like", NEW, poi_id="chapel"), event("tastes", NEW, categories=["Church"])]
    )
    [item] = [each for each in ask(recommender, NEW).items if each.poi_id == "chapel"]
    assert not any("you" in reason for reason in item.reasons)


def test_feedback_raises_the_hit_rate_over_checkins_alone(simulation):
    assert simulation.run(KINDS["all"], days=5).mean() > simulation.run((), days=5).mean()
