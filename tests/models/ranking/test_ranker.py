"""The blend's kernel and its training, held against plain numpy."""

import numpy as np
import pytest

from flaneur.models.features.families import CONTEXT_NAMES
from flaneur.models.ranking import ranker
from flaneur.models.ranking.ranker import CONTEXT_WIDTH, TASKS, UNITS, Ranker
from flaneur.models.ranking.scoring import BLEND_POWER
from flaneur.models.training import fitting
from flaneur.models.training.fitting import Examples, Schedule
from tests.models.engine.support import MONDAY


def plain_scores(net, context, x):
    width = x.shape[-1]
    layer = np.concatenate((context, np.maximum(context @ net.gate, 0))) @ net.mixer
    linear, bias, out = np.split(layer, (width, width + UNITS))
    return x @ linear + np.maximum(x @ net.hidden + bias, 0) @ out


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
    streamed.recommend(user_id="u3", timestamp=MONDAY, include_visited=returning, beta=0)
    pipeline = streamed.engine.answerer.pipeline
    x = np.column_stack([pipeline.values(name) for name in list(TASKS.values())[returning]])
    raw = plain_scores(ranker.shipped()[returning], pipeline.work.context_values, x)
    expected = BLEND_POWER * (raw - pipeline.values("too_far")) - pipeline.values("likely_shut")
    assert pipeline.scores == pytest.approx(expected, abs=2e-3)


def test_stored_weights_follow_their_names_and_a_new_signal_starts_at_zero():
    """Saved as by a release with its signals in another order, and one fewer."""
    random, net = np.random.default_rng(0), ranker.shipped()[0]
    signals = random.permutation(len(net.hidden))[1:]
    context = random.permutation(CONTEXT_WIDTH)[1:]
    rows = np.r_[context, CONTEXT_WIDTH : len(net.mixer)]
    columns = np.r_[signals, len(net.hidden) : net.mixer.shape[1]]
    older = Ranker(net.gate[context], net.mixer[np.ix_(rows, columns)], net.hidden[signals])
    saved = {"context": [CONTEXT_NAMES[i] for i in context]}
    for task in TASKS:
        saved[f"{task}.signals"] = [TASKS["discovery"][i] for i in signals]
        saved |= {f"{task}.{name}": array for name, array in older._asdict().items()}

    moment, x = random.normal(size=CONTEXT_WIDTH), random.normal(size=(5, len(net.hidden)))
    found = plain_scores(ranker.load_rankers(saved)[0], moment, x)
    assert found == pytest.approx(plain_scores(older, moment[context], x[:, signals]), abs=1e-3)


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
