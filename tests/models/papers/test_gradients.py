"""Each update moves as finite differences of its objective say it should."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, log_expit
from scipy.stats import gamma, poisson

from flaneur.models.algorithms import bpr, bpr_batch
from flaneur.models.compute.vectors import random_vectors
from flaneur.models.papers import pmf, rank_geofm
from flaneur.models.papers.geomf import GeoMf
from flaneur.models.papers.influence import influence_areas
from flaneur.models.papers.pfm import Pfm
from tests.models.papers.worlds import village

VISITS = village()
COUNTS = VISITS.counts.toarray().astype(float)
RATE = 0.1


def gradients(objective, *arrays):
    """The objective's gradient with respect to each array."""
    ends = np.cumsum([array.size for array in arrays])[:-1]

    def unpack(flat):
        return [part.reshape(a.shape) for part, a in zip(np.split(flat, ends), arrays, strict=True)]

    start = np.concatenate([array.ravel() for array in arrays]).astype(float)
    return unpack(approx_fprime(start, lambda flat: objective(*unpack(flat)), 1e-7))


def assert_ascends(objective, arrays, step):
    expected = [a + RATE * g for a, g in zip(arrays, gradients(objective, *arrays), strict=True)]
    step()
    for array, moved in zip(arrays, expected, strict=True):
        np.testing.assert_allclose(array, moved, atol=1e-6)


def vectors(*rows, norm=1.0):
    random = np.random.default_rng(rows)
    return [random_vectors(random, count, 20, norm) for count in rows]


def squares(*arrays):
    return sum((array**2).sum() for array in arrays)


@pytest.mark.parametrize("online", [True, False])
def test_bpr(online):
    (people, venues), bias = vectors(1, 2), np.float32([0.2, -0.4])

    def objective(user, places, bias):
        liked, other = places @ user[0] + bias
        return log_expit(liked - other) - 0.3 / 2 * squares(user, places, bias)

    def step():
        if online:
            bpr.step(people.padded[0], venues.padded, bias, 0, 1, RATE, 0.3)
        else:
            bpr_batch.learn(people, venues, bias, np.uint32([[0, 0, 1]]), RATE, 0.3)

    assert_ascends(objective, [people.padded, venues.padded, bias], step)


def test_pmf():
    people, venues = vectors(1, 1)
    cell = np.int32([0]), np.int32([0]), np.float32([expit(3)])
    assert_ascends(
        lambda u, v: -((expit(3) - expit(u[0] @ v[0])) ** 2) - 0.3 * squares(u, v),
        [people.padded, venues.padded],
        lambda: pmf.descend(people, venues, *cell, RATE, 0.3),
    )


def test_pmfsr():
    people, been = np.random.default_rng(0).normal(size=(len(COUNTS), 3)), np.sign(COUNTS)

    def penalty(u):
        pairs = zip(*VISITS.friends.nonzero(), strict=True)
        cosine = been @ been.T / np.sqrt(np.outer(been.sum(axis=1), been.sum(axis=1)))
        return 0.7 * sum(cosine[i, f] * squares(u[i] - u[f]) for i, f in pairs)

    found = 2 * pmf.Pmfsr(social=0.7).smoothing(VISITS) @ people
    np.testing.assert_allclose(found, gradients(penalty, people)[0], atol=1e-4)


def test_pfm():
    people, venues = (np.float32(np.random.default_rng(n).random((n, 3)) + 1) for n in COUNTS.shape)
    posterior = gradients(
        lambda u: gamma.logpdf(u, 20, scale=0.2).sum() + poisson.logpmf(COUNTS, u @ venues.T).sum(),
        people,
    )[0]
    length = people / (venues.sum(axis=0) + 1 / 0.2)
    moved = Pfm(shape=20, scale=0.2).ascend(VISITS.counts, people, venues)
    np.testing.assert_allclose(moved, people + length * posterior, atol=1e-4)


def test_rank_geofm():
    parts = rank_geofm.Parts(*vectors(1, 1, 2, 2, norm=0.1))

    def excess(taste, area, venues):
        liked, negative = venues @ taste[0] + parts.surroundings.padded @ area[0]
        return negative + rank_geofm.MARGIN - liked

    arrays = [part.padded for part in parts[:3]]
    assert_ascends(
        lambda *moving: -expit(excess(*moving)),
        arrays,
        lambda: rank_geofm.descend(parts, 0, 0, 1, float(excess(*arrays)), RATE),
    )


def test_rank_geofm_keeps_vectors_within_their_norms():
    parts = rank_geofm.Parts(*vectors(1, 1, 2, 2, norm=3))
    rank_geofm.descend(parts, 0, 0, 1, 0.0, RATE)
    norms = np.concatenate([np.linalg.norm(part.padded, axis=1) for part in parts[:3]])
    np.testing.assert_allclose(norms, [1, 0.2, 1, 1], rtol=1e-5)


def test_geomf():
    model, random = GeoMf(regularisation=0.5, sparsity=0.1), np.random.default_rng(0)
    extra, y = 2 * VISITS.counts.log1p(), influence_areas(VISITS.places, 1.0)
    x = VISITS.visited @ y
    weight, areas, start = 1 + extra.toarray(), y.toarray(), x.toarray()

    def loss(p, q, x):
        error = np.sign(COUNTS) - p @ q.T - x @ areas.T
        return (weight * error**2).sum() + 0.5 * squares(p, q) + 0.1 * x.sum()

    old_q = random.standard_normal((len(areas), 2), np.float32)
    p, q = model.solve_factors(extra, old_q, x, y)
    np.testing.assert_allclose(gradients(loss, p, old_q, start)[0], 0, atol=1e-3)
    _, by_q, by_x = gradients(loss, p, q, start)
    np.testing.assert_allclose(by_q, 0, atol=1e-3)

    row_sums = (weight * ((start > 0) @ areas.T)) @ areas
    expected = np.maximum(start - by_x / (2 * row_sums + 1e-12), 0) * (start > 0)
    model.descend_areas(extra, p, q, x, y, steps=1)
    np.testing.assert_allclose(x.toarray(), expected, atol=1e-4)
    assert loss(p, q, x.toarray()) < loss(p, q, start)
