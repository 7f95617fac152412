import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from flaneur.models.algorithms import mgm
from flaneur.models.geo.distance import E7, KM_PER_E7, to_e7

KM_PER_DEGREE = KM_PER_E7 * E7


def find(points, counts, radius_km=15.0, share=0.02, room=64):
    lat, lon = (to_e7(column) for column in np.reshape(points, (-1, 2)).T)
    out = np.zeros((room, mgm.CENTRE_WIDTH), np.float32)
    return out[: mgm.find_centres(lat, lon, np.array(counts, np.int32), radius_km, share, out)]


def log_probability(centres, points, alpha=0.2):
    out = np.empty(len(points), np.float32)
    mgm.log_probability(centres, alpha, *(to_e7(column) for column in np.transpose(points)), out)
    return out


def offsets_km(points, lat, lon):
    east = ((points[:, 1] - lon + 180) % 360 - 180) * np.cos(np.radians(lat))
    return np.column_stack([east, points[:, 0] - lat]) * KM_PER_DEGREE


def algorithm_1(points, counts, radius_km, share):
    free, centres = np.ones(len(points), bool), []
    for i in np.lexsort((points[:, 1], points[:, 0], -counts)):
        if not free[i]:
            continue
        offsets = offsets_km(points, *points[i])
        region = free & (np.hypot(*offsets.T) <= radius_km)
        free &= ~region
        if counts[region].sum() >= share * counts.sum():
            mean = np.average(points[region], axis=0, weights=counts[region])
            spread = np.cov(offsets[region].T, fweights=counts[region], bias=True)
            centres.append([*mean, spread[0, 0], spread[1, 1], spread[0, 1], counts[region].sum()])
    return np.array(sorted(centres, key=lambda centre: -centre[-1]))


def equation_2(centres, points, alpha):
    densities, pulls = [], []
    for lat, lon, var_east, var_north, covariance, frequency in centres.astype(float):
        offsets = offsets_km(points, lat, lon)
        spread = [[var_east, covariance], [covariance, var_north]] + mgm.VARIANCE_FLOOR * np.eye(2)
        densities.append(multivariate_normal(cov=spread).logpdf(offsets))
        share = frequency**alpha / (centres[:, mgm.FREQUENCY] ** alpha).sum()
        pulls.append(share / (1 + np.hypot(*offsets.T)))
    return logsumexp(densities, b=pulls, axis=0) - logsumexp(densities, axis=0)


def someone(seed, places):
    random = np.random.default_rng(seed)
    centres = random.normal([45, 7], 0.3, (6, 2))
    points = random.choice(centres, places) + random.normal(0, 0.03, (places, 2))
    return points.round(7), random.integers(1, 4, places)


@pytest.mark.parametrize("places", [1, 2, 30, 399, 2000])
@pytest.mark.parametrize(("radius_km", "share"), [(15.0, 0.02), (1.0, 0.002), (4.0, 0.0)])
@pytest.mark.parametrize("room", [3, 2000])
def test_centres_are_those_of_algorithm_1(places, radius_km, share, room):
    points, counts = someone(places, places)
    expected = algorithm_1(points, counts, radius_km, share)[:room]
    found = find(points, counts, radius_km, share, room)
    np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=2e-5)
    np.testing.assert_allclose(found[:, 2:], expected[:, 2:], atol=3e-3, rtol=1e-3)


@pytest.mark.parametrize("places", [7, 150, 1500])
def test_the_order_of_places_changes_no_bit(places):
    points, counts = someone(1, places)
    points = points.round(2)  # many ties in latitude, and repeated positions
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(places)
        shuffled = find(points[order], counts[order], 2.0)
        assert shuffled.tobytes() == find(points, counts, 2.0).tobytes()


def test_a_user_with_no_busy_region_is_centred_on_their_favourite_place():
    points = np.random.default_rng(0).uniform([-80, -180], [80, 180], (50_000, 2))
    counts = np.ones(len(points))
    counts[123] = 2
    (centre,) = find(points, counts, radius_km=0.1)
    np.testing.assert_allclose(centre[:2], points[123], atol=1e-4)


def test_no_places_make_no_centres_and_no_preference():
    centres = find([], [])
    assert len(centres) == 0
    assert log_probability(centres, [(1, 2), (3, 4)]).tolist() == [0, 0]


@pytest.mark.parametrize("radius_km", [15.0, 1.0])
def test_probability_is_equation_2(radius_km):
    centres = find(*someone(3, 200), radius_km, 0.01)
    points = np.vstack([someone(3, 500)[0], [(-40, -120), (89, 0)]])
    assert len(centres) > 2
    expected = equation_2(centres, points, 0.5)
    np.testing.assert_allclose(log_probability(centres, points, 0.5), expected, atol=5e-3)


def test_a_single_visit_still_ranks_places_by_distance():
    distances = np.array([0, 1, 50, 5000])
    points = [(10 + km / KM_PER_DEGREE, 20) for km in distances]
    found = log_probability(find([(10, 20)], [1]), points)
    np.testing.assert_allclose(found, -np.log1p(distances), atol=1e-3)


def test_a_centre_spans_the_antimeridian():
    centres = find([(-17, 179.99), (-17, -179.95)], [1, 1])
    assert centres[:, mgm.LON] == pytest.approx([-179.98], abs=1e-4)
    west, east = log_probability(centres, [(-17, 179.92), (-17, -179.88)])
    assert west == pytest.approx(east, abs=1e-3)
