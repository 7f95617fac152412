"""Random queries against a look at every place."""

import random

import pytest

from tests.models.questions.oracle import untidy_catalogue
from tests.models.questions.support import HERE, ask, ids, place, reproducible, scattered


@pytest.mark.parametrize("seed", range(5))
def test_a_list_is_of_places_that_pass_and_is_full_if_enough_do(seed):
    world, rng, full = untidy_catalogue(), random.Random(seed), 0
    for _ in range(40):
        query = world.query(rng)
        reply = world.recommender.recommend(**query)
        lists = query.keys() & {"poi_ids", "exclude_poi_ids"}
        with_sets = query | {name: set(query[name]) for name in lists}
        failures = {each: world.failures(each, with_sets) for each in world.places}
        passing, listed = {each for each in failures if not failures[each]}, ids(reply)
        assert set(listed) <= passing, query

        room = len({world.slot_of(each, query) for each in passing})
        k = query.get("k", len(query.get("poi_ids", range(10))))
        slots = {world.slot_of(each, query) for each in listed}
        assert len(listed) == len(slots) == min(k, room), query
        full += len(listed) == k
        for item in reply.items:
            assert item.is_open == world.is_open(item.poi_id, query["timestamp"])
            assert item.attributes == world.places[item.poi_id]["attributes"]
            assert 0 <= item.relevance <= 1

        for asked, said in zip(query["explain"], reply.explanations, strict=True):
            assert (said.poi_id, said.listed) == (asked, asked in listed)
            if said.listed:
                assert said.rank == listed.index(asked) + 1
            elif failures[asked]:
                assert said.filter in failures[asked], query
            elif world.slot_of(asked, query) in slots:
                assert said.filter == "one_per", query
            else:
                assert said.filter == "one_per" or said.rank > len(listed), query
    assert 10 < full < 40


def test_a_name_that_matches_nothing_is_a_warning(town):
    reply = ask(town, categories=["Igloo Rental", "Bar"], exclude_categories=["Yurt Rental"])
    assert len(reply.items) == 10
    assert ["Igloo" in each or "Yurt" in each for each in reply.warnings] == [True, True]


def test_one_per_keeps_the_best_of_a_chain_and_looks_past_it():
    chain = scattered(["Café"], each=900, km=0.5, attributes={"chain": "Pret"})
    others = [place(f"own {n}", "Café", 8, n) for n in range(4)]
    recommender = reproducible(chain + others)
    best = ids(ask(recommender, **HERE, k=1))
    listed = ids(ask(recommender, **HERE, one_per="chain"))
    assert sorted(listed) == sorted(best + [each["poi_id"] for each in others])


def test_ten_thousand_ids_can_be_excluded(town, catalogue):
    excluded = [each["poi_id"] for each in catalogue[5:]]
    excluded += [f"{n:024x}" for n in range(10_000 - len(excluded))]
    assert set(ids(ask(town, exclude_poi_ids=excluded))) == {
        each["poi_id"] for each in catalogue[:5]
    }
