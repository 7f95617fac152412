"""The one suite that every batch model passes."""

from dataclasses import replace

import numpy as np
import pytest

from flaneur.models.papers.base import NO_PLACE
from flaneur.models.papers.data import Visits
from flaneur.models.papers.registry import MODELS
from tests.models.papers.worlds import TOWNS, places_at, towns

VISITS = towns()
EVERYONE = np.arange(VISITS.user_count)
FACTORS = 20


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


def test_the_planted_answer_is_recovered(model):
    best = model.fit(VISITS, FACTORS).recommend(EVERYONE, 5)
    at_home = (best % TOWNS == EVERYONE[:, None] % TOWNS).mean()
    assert at_home < 0.3 if model.title == "Popular" else at_home > 0.95


def test_the_same_seed_gives_the_same_result(model):
    first, again = (model.fit(VISITS, FACTORS, seed=7).scorer(EVERYONE, 0) for _ in range(2))
    assert first.dtype == np.float32
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, again)


def test_lists_hold_each_new_place_once_in_order_of_relevance(model):
    fitted = model.fit(VISITS, FACTORS)
    (best,), ((places, relevance),) = fitted.recommend([3], 100), fitted.relevances([3])
    new = np.setdiff1d(np.arange(len(VISITS.places)), VISITS.place[VISITS.user == 3])
    assert sorted(best[: len(new)]) == places.tolist() == new.tolist()
    assert (best[len(new) :] == NO_PLACE).all()
    ranked = relevance[np.searchsorted(places, best[: len(new)])]
    assert ranked[0] == 1
    assert ranked[-1] >= 0
    assert (np.diff(ranked) <= 0).all()


def test_unknown_users_get_the_most_visited_places(model):
    visits = VISITS.where(VISITS.user != 0)
    popular = np.argsort(-np.bincount(visits.place), kind="stable")[:5].tolist()
    fitted = model.fit(visits, FACTORS)
    *unknown, known = fitted.recommend([0, -1, 10_000, 1], 5).tolist()
    assert unknown == [popular] * 3
    assert known == fitted.recommend([1], 5)[0].tolist()


def test_empty_input(model):
    nothing = VISITS.where(VISITS.user < 0)
    assert model.fit(nothing, FACTORS).recommend([0], 2).tolist() == [[0, 1]]
    nowhere = replace(nothing, user_count=0, places=places_at([], []))
    assert model.fit(nowhere, FACTORS).recommend([0], 1).tolist() == [[NO_PLACE]]
    assert model.fit(VISITS, FACTORS).recommend([], 5).shape == (0, 5)


@pytest.mark.parametrize("places", [1, 2])
def test_a_single_visit(model, places):
    zero, spots = np.zeros(1, int), places_at([90] * places, [0] * places)
    fitted = model.fit(Visits(1, spots, zero, zero, zero + 1), FACTORS)
    assert fitted.recommend([0], 1).tolist() == [[1 if places == 2 else NO_PLACE]]
