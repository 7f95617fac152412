"""The live hit rate asks what the replay asks, sees no more than it does, and costs little."""

from collections import Counter

import pytest

from flaneur import CheckIn, Recommender
from flaneur.batch.generate import generate
from flaneur.batch.replay import baselines
from flaneur.batch.replay.timeline import NEW_PLACES, Timeline
from flaneur.models.measuring import hit_rate
from flaneur.models.measuring.hit_rate import TIME_SHARE, HitSampler
from flaneur.models.settings import ModelSettings
from flaneur.models.storage import codec
from flaneur.models.users import record as h
from tests.models.engine.streams import merge
from tests.models.engine.support import DAY, HOUR, at, in_batches, learnt, visit


def sampling(recommender, share=None, **options):
    recommender.store.tallies.clear()
    recommender.store.sampler = HitSampler(share, **options)
    return recommender


def counts(recommender):
    live = recommender.report()["live_hit_rate"]
    return live["visits"], live["flaneur"]["count"], live["popularity"]["count"]


@pytest.fixture(scope="module")
def timeline():
    return Timeline(CheckIn(**each) for each in generate(3000).checkins())


@pytest.fixture
def two_towns():
    """Twenty places in New York with three visitors, and twelve that have one, 60 km north."""
    busy = [visit(u, f"south{n}", n, **at(north_km=n / 50)) for n in range(20) for u in "abc"]
    quiet = [visit("d", f"north{n}", n, **at(north_km=60 + n / 50)) for n in range(12)]
    return sampling(learnt([*busy, *quiet[:4], visit("ann", "south0", HOUR)]))


def north(user, n, seconds):
    return visit(user, f"north{n}", seconds, **at(north_km=60 + n / 50))


def test_every_visit_sampled_gives_exactly_the_replays_hits(timeline):
    first, rest = timeline.checkins[: timeline.split], timeline.checkins[timeline.split :]
    past, expected = baselines.Past(sampling(Recommender(), 0)), Counter()
    past.learn(first)
    live = sampling(past.recommender.copy())
    questions = timeline.questions([NEW_PLACES], 10_000, ModelSettings())
    for question in baselines.stream(past, timeline, [q for q in questions if q.gap]):
        place, moment = past.number(question.poi_id), question.moment
        expected.update(
            visits=1,
            flaneur=place in baselines.flaneur(beta=0)(past, moment),
            popularity=place in baselines.popularity(past, moment),
        )
    assert min(expected.values()) > 5
    assert counts(in_batches(live, rest, 1))[:2] == (expected["visits"], expected["flaneur"])
    assert counts(live)[2] >= expected["popularity"]  # which has every city's places to beat


def test_sampling_changes_nothing_that_is_learnt_or_indexed(timeline):
    sampled, plain = (
        in_batches(sampling(Recommender(), share), timeline.checkins, 300) for share in (None, 0)
    )
    assert counts(sampled)[0] > 300 and counts(plain)[0] == 0
    assert codec.encode(sampled.engine.save()) == codec.encode(plain.engine.save())
    past_receipt = slice(4 * h.OLDEST, None)
    for user_id, record in plain.records.items():
        assert sampled.records[user_id][past_receipt] == record[past_receipt]
    assert sampled.engine.shared.unindexed.any()
    size = len(plain.engine.shared.places)
    caught_up, built = (r.engine.shared.indexed().forest.filed[:size] for r in (sampled, plain))
    assert (caught_up == built).all()


def test_a_visit_is_ranked_without_itself_or_later_ones_in_its_batch(two_towns):
    crowd = [north(f"later{n}", 0, 2 * DAY) for n in range(10)]
    two_towns.learn([*crowd, north("ann", 0, DAY + 60), north("ann", 0, DAY)][::-1])
    assert counts(two_towns) == (1, 0, 0)


def test_a_visit_is_ranked_with_its_users_earlier_ones_in_its_batch(two_towns):
    two_towns.learn([north("ann", 1, DAY + 600), north("ann", 0, DAY)])
    assert counts(two_towns) == (2, 1, 0)


def test_popularity_leaves_out_the_users_own_places_and_breaks_ties_by_number(two_towns):
    def hits(place):
        other = sampling(two_towns.copy())
        other.learn([visit("ann", place, DAY, lat=None, lon=None)])
        return counts(other)[2]

    numbers = two_towns.engine.shared.places.fields.numbers
    new = sorted((f"south{n}" for n in range(1, 20)), key=numbers.get)
    assert list(map(hits, new)) == [1] * 10 + [0] * 9


@pytest.mark.parametrize(
    "batches",
    [
        [[visit("ann", "south0", DAY)]],
        [[visit("stranger", "south1", DAY)]],
        [[visit("ann", "unheard of", DAY)]],
        [[visit("ann", "south1", HOUR - 1)]],
        [[visit(u, "south0", 3 * DAY) for u in "abc"], [visit("ann", "south1", DAY)]],
        [[merge("d", "ann")]],
    ],
    ids=["return", "new user", "new place", "behind their own", "behind the city", "moved"],
)
def test_visits_that_are_not_sampled(two_towns, batches):
    for batch in batches:
        two_towns.learn(batch)
    assert counts(two_towns) == (0, 0, 0)


def test_a_repeat_counts_once_and_an_erasure_leaves_no_name(two_towns):
    two_towns.learn([merge("phone", "ann")])
    for _ in range(2):
        two_towns.learn([visit("phone", "south1", DAY)] * 2)
    assert counts(two_towns)[0] == 1
    two_towns.forget("ann")
    assert counts(two_towns)[0] == 1
    assert not any(word in str(two_towns.store.tallies) for word in ("ann", "phone", "south"))


@pytest.mark.parametrize("batch", [1, 500])
def test_in_a_backlog_sampling_takes_its_share_of_the_time(monkeypatch, timeline, batch):
    """On a clock by which a check-in takes 10 ms and a ranking 5 ms."""
    ranked, learning = [], 0
    monkeypatch.setattr(hit_rate, "_hits", lambda *_: ranked.append(1) or (True, True))
    recommender = sampling(Recommender(), TIME_SHARE, clock=lambda: learning + 0.005 * len(ranked))
    for start in range(0, len(timeline.checkins), batch):
        learning = 0.01 * (start + batch)
        recommender.learn(timeline.checkins[start : start + batch])
    assert counts(recommender)[0] == len(ranked)
    assert 0.002 < 0.005 * len(ranked) / learning < 0.025
