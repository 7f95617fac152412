"""The index and the search, held against scoring every place."""

import random

import numpy as np
import pytest

from flaneur import Query, Recommender
from flaneur.models.questions.answerer import reply_to
from flaneur.models.questions.question import settle
from flaneur.models.questions.ranked_list import RankedList
from tests.models.engine.support import MONDAY, at, in_batches, learnt, shown, visit


def answers(recommender, **fields):
    """The usual reply, and the one from scoring every place."""
    query = Query(timestamp=MONDAY, **fields)
    engine = recommender.engine
    usual = recommender.recommend(query)
    ranked = RankedList(
        engine.answerer.pipeline, settle(engine.shared, query, recommender.records, 0)
    )
    ranked.offer(np.arange(len(engine.shared.places)))
    return usual, reply_to(ranked)


def candidates(recommender, user):
    recommender.recommend(user_id=user, timestamp=MONDAY)
    return set(recommender.engine.answerer.pipeline.places.tolist())


def test_few_candidates_hold_nearly_all_of_the_best_places(streamed):
    found = 0
    for user in range(100):
        usual, best = answers(streamed, user_id=f"u{user}", beta=0)
        found += len({i.poi_id for i in usual.items} & {i.poi_id for i in best.items})
    assert found >= 930
    assert len(candidates(streamed, "u1")) < streamed.status()["places"] / 3


@pytest.mark.parametrize("beta", [0.3, 1])
def test_candidates_give_coverage_what_every_place_would(streamed, beta):
    pairs = [answers(streamed, user_id=f"u{user}", beta=beta) for user in range(40)]
    usual, best = np.sum([[reply.score for reply in pair] for pair in pairs], axis=0)
    assert usual >= 0.98 * best


def test_coverage_reaches_a_heavy_category_that_is_nowhere_near():
    bars = [
        visit(f"u{n}", f"bar{n}", n, category="Bar", **at(north_km=n / 500)) for n in range(900)
    ]
    far = at(north_km=12)
    zoo = [visit("keeper", "zoo", 5000 + n, category="Zoo", **far) for n in range(300)]
    recommender = learnt(bars + zoo, [{"poi_id": "zoo"}])
    assert "zoo" not in shown(recommender, k=3, beta=0, **at())
    assert "zoo" in shown(recommender, k=3, beta=1, **at())


def test_the_shape_of_the_index_does_not_change_the_candidates(city, streamed):
    grown = Recommender()
    grown.recommend()  # from here on the index is updated rather than built
    in_batches(grown, city, 700)
    for user in ("u0", "u7", "u50", None):
        assert candidates(grown, user) == candidates(streamed, user)


@pytest.mark.parametrize("seed", range(5))
def test_the_index_holds_exactly_the_open_places_through_any_edits(seed):
    chance, recommender, open_ = random.Random(seed), Recommender(), {}
    recommender.recommend()
    for _ in range(8):
        edits = [
            {
                "poi_id": f"p{chance.randrange(400)}",
                "category": chance.choice(["Bar", "Gym"]),
                "closed": chance.random() < 0.3,
                **at(north_km=chance.choice([0, chance.random(), 3000 * chance.random()])),
            }
            for _ in range(150)
        ]
        recommender.update_places(edits)
        recommender.learn(visit("u", e["poi_id"], chance.randrange(10**6)) for e in edits[:50])
        open_ |= {e["poi_id"]: None if e["closed"] else e["category"] for e in edits}
        assert set(shown(recommender)) == {place for place, kind in open_.items() if kind}
        gyms = {place for place, kind in open_.items() if kind == "Gym"}
        assert set(shown(recommender, categories=["gym"])) == gyms


def test_many_rare_categories_are_found_in_their_own_trees(streamed, city):
    where, rare = {"lat": city[0]["lat"], "lon": city[0]["lon"]}, [f"Rare {n}" for n in range(9)]
    streamed.update_places({"poi_id": name, "category": name, **where} for name in rare)
    queue = lambda: streamed.engine.answerer.pipeline.work.search.queue  # noqa: E731
    streamed.recommend()
    queue()[:] = 0
    assert set(shown(streamed, categories=rare)) == set(rare)
    assert np.count_nonzero(queue()["item"]) <= 2 * len(rare), "other places were walked through"
