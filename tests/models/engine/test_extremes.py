"""Very little data, very much of it, and the ends of the map."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from flaneur import Recommender
from tests.models.engine.oracle import assert_exact
from tests.models.engine.support import at, in_batches, learnt, shown, unlocated, visit

TINY = {
    "nothing": [],
    "one check-in": [visit("0", "0")],
    "one with no position": [unlocated("0", "0")],
    "everyone everywhere": [visit(str(n // 10), str(n % 10), n) for n in range(100)],
    "ten by ten": [
        visit(
            str(user), str(place), 10 * user + place, category="AB"[place % 2], **at(north_km=place)
        )
        for user in range(10)
        for place in range(10)
        if (user + place) % 3
    ],
}


@pytest.mark.parametrize("sampler", ["uniform", "nearby"])
@pytest.mark.parametrize("checkins", TINY.values(), ids=TINY)
def test_tiny_data_retrains_and_serves(checkins, sampler):
    recommender = learnt(checkins, sampler=sampler)
    report = recommender.retrain()
    assert (report.refusal, report.checkins) == (None, len(checkins))
    assert_exact(recommender, checkins)
    reply = recommender.recommend(user_id="0")
    theirs = {c["poi_id"] for c in checkins if c["user_id"] == "0"}
    assert {item.poi_id for item in reply.items} == {c["poi_id"] for c in checkins} - theirs
    assert reply.model_version == 1
    assert math.isfinite(reply.score)

    recommender.learn([visit("0", "new", 999)])
    assert_exact(recommender, [*checkins, visit("0", "new", 999)])


def test_a_user_with_100_000_checkins_has_a_small_record_and_is_served():
    spots = [{"category": "Bar", **at(north_km=n * 0.037)} for n in range(200)]
    checkins = [visit("a", str(n * n % 199), -60 * n, **spots[n * n % 199]) for n in range(100_000)]
    checkins += [visit("b", str(n), **spot) for n, spot in enumerate(spots)]
    recommender = learnt(checkins)
    recommender.learn(checkins[:100_000:1000])
    assert recommender.status()["duplicates"] == 100
    assert len(recommender.records["a"]) < 6000
    assert recommender.retrain().refusal is None
    assert recommender.inspect_user("a")["checkins"] == 100_000
    assert recommender.inspect_user("a")["centres"][0]["checkins"] == 100_000
    assert set(shown(recommender, user_id="a")) == {
        str(n) for n in set(range(200)) - {n * n % 199 for n in range(199)}
    }
    recommender.forget("a")
    assert_exact(recommender, checkins[100_000:])


def test_the_antimeridian_is_no_barrier():
    lons = {"east": 179.995, "on": 180, "also on": -180, "west": -179.995, "far": -179.9}
    recommender = learnt(visit("a", place, lat=-16.8, lon=lon) for place, lon in lons.items())
    for lon in (179.999, -179.999):
        near = shown(recommender, lat=-16.8, lon=lon, radius_km=1)
        assert set(near) == set(lons) - {"far"}
        assert near["on"].distance_km == pytest.approx(0.106, abs=0.002)
    [centre] = recommender.inspect_user("a")["centres"]
    assert (centre["checkins"], centre["lon"]) == (5, pytest.approx(-179.98, abs=1e-3))
    for city in recommender.engine.cities():
        assert len(shown(recommender, city=city["full_name"])) == city["places"]


@pytest.mark.parametrize("pole", [90, -90])
def test_a_pole_is_near_everything_round_it(pole):
    ring = [visit("a", lon, lat=pole * 0.9999, lon=lon) for lon in range(-180, 180, 45)]
    recommender = learnt([*ring, visit("b", "pole", lat=pole, lon=0), visit("c", "far")])
    for user_id in ("a", "b"):
        for centre in recommender.inspect_user(user_id)["centres"]:
            assert all(map(math.isfinite, centre.values()))
        assert math.isfinite(recommender.recommend(user_id=user_id).score)
    assert len(shown(recommender, lat=pole, lon=17, radius_km=1.1)) == 9
    assert len(shown(recommender, lat=pole * 0.9999, lon=0, radius_km=2.1)) == 9
    assert len(shown(recommender, lat=-pole, lon=0, radius_km=20_100)) == 10


def test_thousands_of_places_at_one_spot():
    kinds = ["Zoo" if n % 1000 == 999 else "Bar" for n in range(5000)]
    recommender = learnt(visit(n % 50, n, n, category=kind) for n, kind in enumerate(kinds))
    assert len(shown(recommender, user_id=0, radius_km=0.001, **at())) == 500
    assert len(shown(recommender, categories=["Zoo"])) == 5
    recommender.update_places({"poi_id": n, "closed": True} for n in range(10, 5000))
    assert set(shown(recommender)) == set(map(str, range(10)))


def test_more_categories_than_the_signals_have_rows_for():
    checkins = [visit("a", str(n), n, category=[f"c{n}-{i}" for i in range(16)]) for n in range(60)]
    listed = [{"poi_id": str(n)} for n in range(60)]
    recommender = learnt(checkins, listed)
    assert_exact(recommender, checkins, listed)
    assert set(shown(recommender, categories=["c59-15"])) == {"59"}


def test_threads_can_share_a_recommender(history):
    recommender = Recommender()

    def work(share):
        for start in range(share * 50, len(history), 200):
            in_batches(recommender, history[start : start + 50], 10)
            recommender.recommend(user_id=history[start]["user_id"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_exact(recommender, history)
