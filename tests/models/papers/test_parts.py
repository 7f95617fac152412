"""The pieces that the batch models are made of."""

from dataclasses import replace
from math import log10

import numpy as np
import pytest
from scipy.sparse import csr_array

from flaneur.models.geo.distance import E7, KM_PER_E7
from flaneur.models.papers.bpr import Bpr, Bprlr1
from flaneur.models.papers.data import Visits
from flaneur.models.papers.influence import influence_areas
from flaneur.models.papers.lc_poi import Coverage
from flaneur.models.papers.mgm import Mgm
from flaneur.models.papers.pfm import Fmfmgm, Pfm
from flaneur.models.papers.pmf import Pmf, Pmfsr
from flaneur.models.papers.rank_geofm import neighbour_weights
from flaneur.models.papers.ust import Ust, day_likeness, power_law
from tests.models.papers.worlds import places_at, towns

KM = 1 / (KM_PER_E7 * E7)


def along_a_meridian(kms):
    return places_at(np.multiply(kms, KM), np.zeros(len(kms)))


def test_a_split_parts_each_users_places_and_loses_no_visit():
    once = towns()
    visits = once.where(np.tile(np.arange(len(once.user)), 2))
    train, test = visits.split(0.75, seed=0)
    assert set(train.visited.sum(axis=1)) == {12}
    assert (train.counts * test.counts).nnz == 0
    assert (train.counts + test.counts != visits.counts).nnz == 0
    assert (visits.split(0.75, seed=1)[0].counts != train.counts).nnz
    assert set(visits.split(0.01, seed=0)[0].visited.sum(axis=1)) == {1}


def test_fusions_are_products():
    visits, users = towns(), np.arange(5)
    mgm, bpr, bprlr1, pfm, fmfmgm = (
        model().fit(visits).scorer(users, 0) for model in (Mgm, Bpr, Bprlr1, Pfm, Fmfmgm)
    )
    np.testing.assert_allclose(np.exp(bprlr1), np.exp(bpr) * np.exp(mgm), rtol=1e-4)
    np.testing.assert_allclose(np.exp(fmfmgm), pfm * np.exp(mgm), rtol=1e-4)


def test_friends_draw_tastes_together():
    def disagreement(model):
        scores = model.fit(towns()).scorer(np.arange(0, 120, 4), 0)  # one town's people
        return scores.std(axis=0).mean()

    assert disagreement(Pmfsr(social=1)) < disagreement(Pmf()) / 2


def test_influence_reaches_a_kilometre_across_the_antimeridian():
    y = influence_areas(places_at([60, 60, 60 + 2.1 * KM], [179.999, -179.999, 179.999]), 1.0)
    overlap = (y @ y.T).toarray()
    assert overlap[0, 1] > 0.9 * overlap[0, 0]
    assert overlap[0, 2] == 0


def test_neighbours_weigh_by_inverse_distance():
    weights = neighbour_weights(along_a_meridian([0, 0.5, 1.5, 9]), neighbours=2).toarray()
    np.testing.assert_allclose(weights[0], [0, 2 / 3, 1 / 3, 0], atol=1e-4)


def test_days_are_alike_when_people_go_to_the_same_places():
    days = [csr_array([[1.0, 1, 0]]), csr_array([[1.0, 0, 0]]), *[csr_array([[0, 0, 1.0]])] * 5]
    np.testing.assert_allclose(day_likeness(days)[0, :3], [1, 0.5**0.5, 0], atol=1e-6)


def test_the_power_law_is_recovered():
    far = 0.5 * (1 + np.random.default_rng(0).pareto(0.5, 20_000)).clip(max=1000)  # density d^-1.5
    places = along_a_meridian(np.column_stack([0 * far, far]).ravel())
    place = np.arange(len(places))
    visits = Visits(len(far), places, place // 2, place, np.ones_like(place))
    assert power_law(visits, seed=0) == pytest.approx(-1.5, abs=0.1)


@pytest.mark.parametrize("alpha", [0, 1])
def test_both_halves_of_ust_follow_the_day(alpha):
    # Everyone goes to place 0; the others also go to 1 on Mondays and 2 on Saturdays.
    rows = [(0, 0, 2)] + [(u, *visit) for u in (1, 2) for visit in [(0, 2), (1, 0), (2, 5)]]
    user, place, day = np.transpose(rows)
    visits = Visits(3, along_a_meridian([0, 1, -1]), user, place, np.ones_like(user), day)
    fitted = Ust(alpha=alpha).fit(visits)
    assert [fitted.recommend([0], 1, day).item() for day in (0, 5)] == [1, 2]


def test_coverage_is_that_of_the_users_city():
    places = places_at([0] * 6, [0] * 6, city=[0, 0, 0, 0, 0, 1], category=[0, 0, 0, 0, 1, 0])
    place, counts = np.array([0, 1, 2, 4, 5]), np.array([50, 100, 150, 100, 7])
    visits = Visits(1, places, 0 * place, place, counts)
    candidates = Coverage(visits).candidates(np.arange(6), np.ones(6, np.float32), city=0)
    assert candidates.cover.tolist() == [0.5, 1, 1, 0, 1, 0]
    expected = [0.75 * (log10(3 / 2) + 1 / 3), 0.25 * (log10(3) + 1 / 3)]
    assert candidates.weight == pytest.approx(expected)
    assert not Coverage(replace(visits, count=counts * (place < 5))).knows(1)
