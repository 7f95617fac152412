import numpy as np
import pytest

from flaneur.models.algorithms import bpr
from flaneur.models.algorithms.bpr_batch import fit
from flaneur.models.algorithms.negative_sampling import draw_near, find_nearby
from flaneur.models.geo.distance import E7, NOWHERE, great_circle_km, to_e7

CLUBS, PLACES, USERS = 4, 100, 2400
"""Everyone goes to eight of their own club's places. There are pairs enough for several blocks."""


@pytest.fixture(scope="module")
def pairs():
    random = np.random.default_rng(0)
    own = [random.permutation(np.arange(u % CLUBS, PLACES, CLUBS))[:8] for u in range(USERS)]
    return np.arange(USERS + 1) * 8, np.concatenate(own)


def clubs_of_best(user, places, bias):
    return set(np.argsort(-(places @ user + bias))[:10] % CLUBS)


@pytest.mark.parametrize("threads", [1, 3])
def test_training_finds_each_users_club(pairs, threads):
    done = []
    users, places, bias = fit(*pairs, PLACES, factors=20, threads=threads, progress=done.append)
    assert users.shape == (USERS, 20)
    assert all(clubs_of_best(users[u], places, bias) == {u % CLUBS} for u in range(USERS))
    assert done[-1] == 1


def test_training_on_nothing():
    assert fit(np.zeros(1, int), np.zeros(0, int), 0).places.shape == (0, 32)


@pytest.mark.parametrize("history", [[1], [1, 5, 9], [1, 5, 9] * 5000])
def test_folding_in_finds_the_club_and_depends_on_its_inputs_alone(pairs, history):
    _, places, bias = fit(*pairs, PLACES)
    before, users = places.copy(), np.float32([[0] * 32, [np.nan] * 32])
    for user in users:
        bpr.fold_in(
            user,
            places,
            bias,
            np.int32(history),
            np.random.default_rng(0).integers(PLACES, size=128, dtype=np.int32),
            np.uint64(5),
        )
    assert clubs_of_best(users[0], places, bias) == {1}
    np.testing.assert_array_equal(*users)
    np.testing.assert_array_equal(places, before)


def test_norms_stay_capped_with_no_regularisation():
    user, places = np.full(4, 50, np.float32), np.full((2, 4), 50, np.float32)
    bpr.step(user, places, np.zeros(2, np.float32), 0, 1, 0.001, 0.0)
    assert np.linalg.norm([user, *places], axis=1) == pytest.approx(bpr.MAX_NORM, rel=0.01)


def test_seeded_vectors_are_short_centred_and_distinct():
    vectors = np.empty((500, 32), np.float32)
    for seed, vector in enumerate(vectors):
        bpr.seed_vector(np.uint64(seed), vector)
    assert np.linalg.norm(vectors, axis=1).mean() == pytest.approx(bpr.SEED_NORM, rel=0.05)
    assert abs(vectors.mean()) < 0.001
    assert np.linalg.matrix_rank(vectors) == 32


@pytest.mark.parametrize("far_share", [0, 0.5])
def test_nearby_negatives_are_near_but_for_the_far_share(far_share):
    lat, lon = to_e7(np.random.default_rng(0).uniform(-1, 1, (2, 3000)))
    lat += 60 * E7
    lat[1] = lon[1] = NOWHERE
    nearby = find_nearby(lat, lon, 10, far_share)
    drawn = np.array([draw_near(nearby, 0, 1, np.uint64(seed)) for seed in range(4000)])
    km = np.array([great_circle_km(*at, lat[0], lon[0]) for at in zip(lat, lon, strict=True)])
    assert (drawn == 1).mean() == pytest.approx(far_share, abs=0.03)
    assert km[drawn[drawn != 1]].max() < 25
    assert set(np.flatnonzero(km < 10)) <= set(drawn)
    assert draw_near(nearby, 1, 7, np.uint64(0)) == 7
