"""The retrain's examples, and the gate."""

import numpy as np
import pytest

from flaneur.models.algorithms import bpr_batch
from flaneur.models.ranking import ranker
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.training import fitting
from flaneur.models.training import retrain as training
from flaneur.models.training.examples import Replay, Task
from flaneur.models.users import visits
from tests.models.engine.support import learnt


@pytest.fixture
def small(city):
    return learnt(city[:5000])


def stored(recommender):
    archives = [bytes(recommender.archives.get(user, b"")) for user in recommender.records]
    return visits.collect(list(recommender.records.values()), archives)


def test_an_example_is_the_same_whatever_happens_after_it(small):
    def examples(kept):
        replay = Replay(training.blank_copy(small.engine), kept)
        index = np.flatnonzero(replay.first[:3000])[-200:]
        tasks = np.arange(len(index)) % len(Task)
        sample = training.QuestionSample(
            index, tasks, *replay.asked_at(index, tasks), index % 9 == 0
        )
        sample = sample.part(np.argsort(sample.known, kind="stable"))
        return training.gather(replay, sample, lambda *_: None)[0].examples

    everything = stored(small)
    past = everything[everything["time"] <= np.sort(everything["time"])[3000]]
    future = everything[everything["time"] > past["time"].max()]
    other = np.concatenate((past, future))
    other["place"][len(past) :] = future["place"][::-1]
    first, second = examples(everything), examples(other)
    assert len(first.signals) > 50
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_retrain_fits_weights_that_beat_the_shipped_ones_on_held_out_visits(streamed):
    report = streamed.retrain()
    assert (report.refusal, report.repaired, report.fitted_weights) == (None, 0, True)
    assert report.hit_rate.new > report.hit_rate.rival
    assert streamed.recommend().model_version == 1


def test_a_second_retrain_is_not_beaten_by_a_model_that_has_streamed_the_holdout(small):
    small.retrain()
    check = small.retrain().hit_rate
    assert check.new == check.rival


def test_a_retrain_repairs_counts_that_have_gone_wrong(small):
    before = small.inspect_city("Paris")
    small.engine.shared.places.counts.parts[:3] += 5
    assert small.retrain().repaired == 3
    assert small.inspect_city("Paris") == before


def test_bad_fitted_weights_give_way_to_the_shipped_ones(small, monkeypatch):
    monkeypatch.setattr(fitting, "fit", lambda _e, start, _s: start._replace(mixer=-start.mixer))
    report = small.retrain()
    assert report.examples >= training.FEWEST_EXAMPLES
    assert (report.refusal, report.fitted_weights) == (None, False)


@pytest.mark.parametrize(("factor", "reason"), [(-1, "worse on hit rate"), (np.nan, "not finite")])
def test_ruined_weights_are_refused(small, monkeypatch, factor, reason):
    ruined = tuple(Ranker(n.gate, factor * n.mixer, n.hidden) for n in ranker.shipped())
    monkeypatch.setattr(ranker, "shipped", lambda: ruined)
    monkeypatch.setattr(fitting, "fit", lambda _examples, start, _seed: start)
    assert reason in small.retrain().refusal
    assert small.recommend().model_version == 0


def test_ruined_factors_are_refused_though_the_blend_hides_them(small, monkeypatch):
    fit = bpr_batch.fit

    def shuffled(*arguments, **options):
        good, random = fit(*arguments, **options), np.random.default_rng(0)
        return good._replace(places=random.permutation(good.places), bias=0 * good.bias)

    monkeypatch.setattr(bpr_batch, "fit", shuffled)
    report = small.retrain()
    assert not report.hit_rate.clearly_worse
    assert "factors" in report.refusal


def test_a_feed_is_asked_with_only_what_was_known_an_hour_before(small):
    replay, index = Replay(training.blank_copy(small.engine), stored(small)), np.arange(3000, 3100)
    asked, known = replay.asked_at(index, np.full(len(index), Task.FEED))
    assert (replay.visits["time"][index] - asked == 3600).all()
    assert (replay.visits["time"][known - 1] <= asked).all()
    assert (replay.visits["time"][known] > asked).all()
