"""The least and the most lopsided data, retrained and served through the workers."""

from flaneur.batch.retrain import retrain
from tests.support.deployment import deployed

START = 1_600_000_000


def visit(user, place, second):
    return {
        "user_id": user,
        "poi_id": f"p{place}",
        "timestamp": START + second,
        "lat": 48.85 + place * 1e-4,
        "lon": 2.35,
        "category": ["Bar", "Park", "Museum", "Gym"][place % 4],
    }


def test_from_nothing_to_a_user_with_100_000_check_ins(settings, tmp_path):
    def retrained(**query):
        run = retrain(live.store)
        assert (run.result, run.training["repaired"]) == ("published", 0)
        assert run.training["checkins"] == live.settle()["checkins"]
        return {item.poi_id for item in live.answer(run.model_version, **query).items}

    with deployed(settings, tmp_path) as live:
        assert retrain(live.store).result == "empty"

        live.feed([visit("u0", 0, 0)])
        assert retrained(user_id="u0", include_visited=True) == {"p0"}
        assert live.client.recommend(user_id="u0").items == []

        live.feed(visit(f"u{u}", p, 60 * p) for u in range(10) for p in range(10))
        assert live.counts() == (100, 10, 10)
        assert retrained(user_id="u3", include_visited=True) == {f"p{p}" for p in range(10)}

        live.feed(visit("regular", 5 + n % 500, 600 * n) for n in range(100_000))
        assert live.counts() == (100_100, 11, 505)
        assert retrained(user_id="regular") == {f"p{p}" for p in range(5)}

        live.client.forget("regular")
        assert live.counts() == (100, 10, 10)
        with live.store.connection() as redis:
            assert not redis.keys(live.store.key("*regular*"))
