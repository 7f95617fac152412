"""The blend's kernel and its training, held against plain numpy."""

import numpy as np
import pytest

from flaneur.models.compute.lanes import LANES
from flaneur.models.features.signal_names import CONTEXT_WIDTH, Signal
from flaneur.models.ranking import ranker
from flaneur.models.ranking.ranker import UNITS, Ranker
from flaneur.models.training import fitting
from flaneur.models.training.fitting import Examples, Schedule
from tests.models.engine.support import DAY, HOUR, MONDAY, at, learnt, visit


def plain_scores(net, context, x):
    width = x.shape[-1]
    layer = np.concatenate((context, np.maximum(context @ net.gate, 0))) @ net.mixer
    linear, bias, out = np.split(layer, (width, width + UNITS))
    return x @ linear + np.maximum(x @ net.hidden + bias, 0) @ out


def signals(recommender, **query):
    """Each candidate's id, and its signals as a row."""
    recommender.recommend(**query)
    answerer, poi_ids = recommender.engine.answerer, recommender.engine.shared.places.fields.poi_ids
    places, _ = answerer.candidates()
    tiles = answerer.slate.signals.reshape(-1, len(Signal), LANES)
    rows = tiles.transpose(0, 2, 1).reshape(-1, len(Signal))[: len(places)]
    return [poi_ids[place] for place in places], rows


def planted(count, seed):
    """Signal 0 decides when the context's second number is positive, and signal 1 otherwise."""
    random = np.random.default_rng(seed)
    context = np.zeros((count, CONTEXT_WIDTH), np.float32)
    context[:, 0], context[:, 1] = 1, random.choice([-1, 1], count)
    x = random.normal(5, 3, (count, 12, 4)).astype(np.float32)
    decisive = np.where(context[:, 1:2] > 0, x[..., 0], x[..., 1])
    x = np.take_along_axis(x, np.argsort(-decisive)[..., None], axis=1)
    return Examples(context, x, np.zeros((count, 12), np.float32))


@pytest.mark.parametrize("returning", [False, True])
def test_the_kernel_scores_as_the_equation_says(streamed, returning):
    _, rows = signals(streamed, user_id="u3", timestamp=MONDAY, include_visited=returning)
    answerer, net = streamed.engine.answerer, ranker.shipped()[returning]
    expected = plain_scores(net, answerer.portrait.context, rows[:, : len(net.hidden)])
    assert answerer.candidates()[1] == pytest.approx(expected, abs=2e-3)


def test_signals_worked_by_hand():
    recommender = learnt(
        [
            *(visit(user, "park", 0, **at(north_km=2)) for user in "abc"),
            visit("a", "park", 60, **at(north_km=2)),
            visit("a", "start", HOUR),
            visit("me", "start", 7 * DAY),
            visit("d", "elsewhere", 7 * DAY, **at(north_km=5)),
        ]
    )
    places, rows = signals(recommender, user_id="me", timestamp=MONDAY + 7 * DAY + 60)
    park = np.exp(rows[places.index("park")])
    expected = {
        Signal.AREA: 2**2 + 1,
        Signal.VISITORS: 3 + 1,
        Signal.LOYALTY: (4 + 1) / (3 + 1),
        Signal.TREND: 3 * np.exp(-1) + 0.15,
        Signal.HABIT: 3 * np.exp(-7 / 60) + 0.2,
        Signal.AGE: 7 + 1,
        Signal.INWARD: 1 + 0.5,
        Signal.ONWARD: 0.5,
    }
    assert {name: park[name] for name in expected} == pytest.approx(expected, rel=5e-3)


def test_the_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    net = Ranker(*(random.normal(0, 0.1, array.shape) for array in ranker.untrained(4)))
    examples = planted(6, 0)._replace(context=random.normal(size=(6, CONTEXT_WIDTH)))
    for array, gradient in zip(net, fitting.loss_and_gradient(net, examples)[1], strict=True):
        direction = random.normal(0, 1e-7, array.shape)
        array += direction
        above = fitting.loss_and_gradient(net, examples)[0]
        array -= 2 * direction
        below = fitting.loss_and_gradient(net, examples)[0]
        array += direction
        assert (above - below) / 2 == pytest.approx((gradient * direction).sum(), rel=1e-3)


def test_fitting_recovers_a_rule_that_depends_on_the_context():
    net, unseen = fitting.fit(planted(3000, 0), None), planted(300, 1)
    winners = [plain_scores(net, c, x).argmax() for c, x, _ in zip(*unseen, strict=True)]
    assert np.mean(np.equal(winners, 0)) > 0.85


def test_fitting_starts_from_the_network_it_is_given():
    start = fitting.fit(planted(500, 0), None)
    examples = planted(200, 1)
    unmoved = fitting.fit(examples, start, schedule=Schedule(epochs=1, rate=0, decay=0))
    losses = [fitting.loss_and_gradient(net, examples)[0] for net in (start, unmoved)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
