import random
from datetime import datetime
from itertools import pairwise, permutations

import numpy as np
import pytest

from benchmarks.day_out import compare
from flaneur import PlanQuery
from flaneur.models.algorithms.orienteering import WALKING_MINUTES_PER_KM
from tests.models.engine.support import HOUR
from tests.models.questions.oracle import TOWNS, somewhere_in, untidy_catalogue
from tests.models.questions.support import (
    HERE,
    NOON,
    ids,
    kinds,
    km_between,
    place,
    position,
    reproducible,
    scattered,
)

MEALS = {"Italian Restaurant", "Sushi Restaurant"}


def seconds(moment):
    return int(datetime.fromisoformat(moment).timestamp())


def hour(stop):
    return datetime.fromisoformat(stop.arrive).hour


@pytest.mark.parametrize("seed", range(4))
def test_a_plan_breaks_no_constraint(seed):
    world, rng, full = untidy_catalogue(), random.Random(seed), 0
    for _ in range(50):
        query = world.filters(rng, rng.choice(list(TOWNS))) | {
            "start": NOON + rng.randrange(10 * 24 * HOUR),
            "hours": rng.choice([0.5, 2, 6, 11.3, 24]),
            "stops": rng.choice([1, 3, 5, 8]),
            "max_km": rng.choice([0.4, 2, 6, 30]),
        }
        plan = world.recommender.plan(**query)
        full += len(plan.stops) == query["stops"]
        assert len(plan.stops) == query["stops"] or "stops fit" in plan.warnings[-1]
        mains = [stop.categories[0] for stop in plan.stops if stop.categories]
        assert len(set(mains)) == len(mains)
        assert len({world.slot_of(each, query) for each in ids(plan)}) == len(plan.stops)

        here, free, walked = query if "lat" in query else None, query["start"], 0
        for stop in plan.stops:
            arrive, leave = seconds(stop.arrive), seconds(stop.leave)
            for time in (*range(arrive, leave, 300), leave - 1):
                assert not world.failures(stop.poi_id, query | {"timestamp": time}), query
            km = km_between(vars(stop), here) if here else None
            assert stop.walk_km == pytest.approx(km, abs=1e-6)
            assert (stop.distance_km is None) == ("lat" not in query)
            assert free + 60 * WALKING_MINUTES_PER_KM * (km or 0) - 1 <= arrive < leave
            here, free, walked = vars(stop), leave, walked + (km or 0)
        assert free <= query["start"] + query["hours"] * HOUR
        assert plan.walk_km == pytest.approx(walked, abs=1e-5)
        assert plan.walk_km <= query["max_km"]
    assert full > 12


def test_a_plan_with_no_position_says_nothing_of_how_far_the_user_is(town):
    for user in range(10):
        plan = town.plan(user_id=f"local{user}", start=NOON)
        assert not {"walk_km", "distance_km"} & plan.model_dump()["stops"][0].keys()
        assert seconds(plan.stops[0].arrive) == NOON
        assert not [w for stop in plan.stops for w in stop.reasons if "away" in w or "close" in w]


def test_lunch_is_at_lunchtime_the_bar_is_last_and_errands_are_left_out(town):
    with_bar = 0
    for user in range(20):
        plan = town.plan(user_id=f"local{user}", start=NOON - 2 * HOUR, hours=13, stops=7)
        meals = [hour(stop) for stop in plan.stops if stop.categories[0] in MEALS]
        assert len(plan.stops) == 7
        assert 11 <= meals[0] < 14
        assert [18 <= each < 21 for each in meals[1:]] in ([], [True])
        assert not {"Hotel", "Gym", "Hardware Store", "Bank"} & set(kinds(plan))
        is_bar = [kind in ("Bar", "Pub") for kind in kinds(plan)]
        assert is_bar == sorted(is_bar)
        with_bar += is_bar[-1]
    assert with_bar >= 10


def test_a_walk_along_a_street_does_not_double_back():
    street = ["Park", "Art Museum", "Bookstore", "Café", "Garden"]
    for seed in range(10):
        order = random.Random(seed).sample(street, 5)
        places = [place(kind, kind, 0.6 * n) for n, kind in enumerate(order)]
        plan = reproducible(places).plan(**position(-0.2), start=NOON - HOUR, max_km=8)
        assert ids(plan) == order


def test_a_walk_is_little_longer_than_the_shortest_through_its_stops(town):
    walked = shortest = 0
    for user in range(20):
        plan = town.plan(user_id=f"local{user}", **HERE, start=NOON - HOUR)
        orders = permutations(map(vars, plan.stops))
        shortest += min(sum(km_between(*leg) for leg in pairwise([HERE, *o])) for o in orders)
        walked += plan.walk_km
    assert walked < 1.25 * shortest


def test_all_the_stops_are_made_where_they_fit_only_in_a_hurry():
    names = ["Park", "Bookstore", "Café", "Art Gallery", "Diner"]
    places = [place(kind, kind, n / 10, hours="09:00-14:00") for n, kind in enumerate(names)]
    assert len(reproducible(places).plan(**HERE, start=NOON - 3 * HOUR, hours=12).stops) == 5


def test_a_plan_looks_past_a_crowd_of_one_kind():
    others = [place(kind, kind, 1.5, n / 10) for n, kind in enumerate(["Park", "Bookstore"])]
    recommender = reproducible(scattered(["Café"], each=900, km=0.5) + others)
    assert set(kinds(recommender.plan(**HERE, start=NOON))) == {"Café", "Park", "Bookstore"}


def test_naming_categories_makes_an_outing_of_them(town):
    wanted = ["Gym", "Hardware Store", "Café"]
    assert set(kinds(town.plan(**HERE, start=NOON, categories=wanted, stops=3))) == set(wanted)


def test_plans_are_near_the_optimum_and_beat_a_list_walked_in_nearest_order():
    world, rng, results = untidy_catalogue(), random.Random(0), []
    for user in range(25):
        start = NOON + rng.randrange(-2, 5) * HOUR
        query = PlanQuery(user_id=f"u{user}", start=start, **somewhere_in(rng, "New York"))
        results.append(compare(world.recommender, query, small=12))
    shares = sorted(each.found / each.optimum for each in results)
    assert min(np.mean(shares), shares[1]) >= 0.95
    assert np.mean([each.planned > each.listed for each in results]) >= 0.95
