"""Signals read off the slate, against what the visits say by hand."""

import numpy as np
import pytest

from flaneur.models.compute.lanes import LANES
from flaneur.models.features.signal_names import Signal
from tests.models.engine.support import DAY, HOUR, MONDAY, learnt, visit


def signal(recommender, name, poi_id, seconds=DAY):
    """Its value before the logarithm, in a query by "me"."""
    recommender.recommend(user_id="me", timestamp=MONDAY + seconds)
    answerer, facts = recommender.engine.answerer, recommender.engine.shared.places.fields
    tile, lane = divmod(answerer.candidates()[0].tolist().index(facts.numbers[poi_id]), LANES)
    return np.exp(answerer.slate.signals[tile, name * LANES + lane])


def test_kinship_comes_from_visitors_who_share_the_users_places():
    shared = [visit("me", "club"), visit("twin", "club", HOUR)]
    recommender = learnt([*shared, visit("twin", "den", DAY), visit("other", "mall", DAY)])
    weight = 1 / np.sqrt(2 + 1)
    assert signal(recommender, Signal.KIN, "mall") == pytest.approx(0.05 / 2, rel=1e-3)
    expected = (10 * weight**2 / (1 + 5) + 0.05) / 2
    assert signal(recommender, Signal.KIN, "den") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("days", [1, 900])
def test_visitors_hours_count_however_long_after_the_query_comes(days):
    recommender = learnt([visit("me", "club"), visit("a", "noon"), visit("b", "night", 12 * HOUR)])
    noon, night = (signal(recommender, Signal.CALLED_NOW, p, days * DAY) for p in ("noon", "night"))
    assert (noon, night) == pytest.approx(((1 + 0.3) / 2, (1 / 37 + 0.3) / 2), rel=1e-2)


def test_a_category_is_judged_by_how_its_places_draw_newcomers():
    bars = [visit(f"u{n}", f"bar{n % 2}", n, category="Bar") for n in range(20)]
    offices = [
        visit(f"u{n}", f"office{n}", day * DAY + 12 * HOUR, category="Office")
        for n in range(20)
        for day in range(3)
    ]
    listed = [{"poi_id": f"office{n}"} for n in range(20)]
    recommender = learnt([visit("me", "club", category="Club"), *bars, *offices], listed)

    def bar_over_office(name):
        return signal(recommender, name, "bar0") / signal(recommender, name, "office0")

    assert bar_over_office(Signal.GENRE_PULL) > 10
    assert bar_over_office(Signal.GENRE_LOYALTY) < 0.5
    assert bar_over_office(Signal.TRY_HOUR) > 2
