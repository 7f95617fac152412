"""Every signal and context value, by name, against a plain statement of its formula."""

from collections import defaultdict
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from flaneur import Query
from flaneur.models.features.families import CONTEXT_NAMES, LOGGED, ROWS, SIGNALS
from flaneur.models.questions.question import settle
from flaneur.models.questions.ranked_list import RankedList
from tests.models.engine.support import DAY, HOUR
from tests.models.features import formulas
from tests.models.features.formulas import LONG_AGO, Moment
from tests.models.features.history import END, History, local, squared_km
from tests.models.questions.support import reproducible

PENALTIES = ("too_far", "likely_shut")
"""Helpers that go straight into the score."""
APPROXIMATED = ("burst", "today", "trend", "habit", "burst_mass")
"""They fade by a short series in place of the exponential."""
POSITION = {"lat": 40.731, "lon": -73.99}
QUERIES = [
    {"user_id": "u0", "timestamp": END + HOUR + 300, "intent": "checkin"},
    {"user_id": "u1", "timestamp": END + 4 * DAY + 9 * HOUR},
    {"user_id": "u2", "timestamp": END + 15 * HOUR, **POSITION},
    {"user_id": "u3", "timestamp": END + 2 * HOUR, "from_poi_id": "p0"},
    {"user_id": "new1", "timestamp": END + 2 * HOUR},
    {"timestamp": END + 900 * DAY, "city": "New York"},
]


@cache
def learnt_history():
    history, recommender = History(seed=1), reproducible()
    recommender.update_places([place.message() for place in history.places])
    recommender.learn(history.checkins())
    return history, recommender


def moment_of(history, query, request, groups):
    from_place = {place.poi_id: place for place in history.places}.get(query.from_poi_id)
    visits = history.table[history.table.user == query.user_id]
    if from_place:
        anchor, gap = from_place, HOUR
    elif query.lat:
        anchor, gap = SimpleNamespace(**POSITION, town="New York"), 20 * 60
    elif len(visits):
        anchor, gap = visits.place[visits.time.idxmax()], LONG_AGO
    else:
        centre = {"lat": request.lat / 1e7, "lon": request.lon / 1e7}
        anchor, gap = SimpleNamespace(**centre, town="New York"), LONG_AGO
    return Moment(history, groups, query.user_id, request.time, anchor, gap, from_place)


def stated_signals(m, query, rows, work):
    """A row for each place. The cells and BPR's vectors are taken as the engine has them."""
    visited, stated = [rows[place] for place in m.all.place.unique()], []
    for place, row in rows.items():
        values = formulas.time_of_day(m, place, query.intent == "checkin")
        for family in ("distance", "popularity", "categories", "taste"):
            values |= getattr(formulas, family)(m, place)
        for family in ("co_visits", "transitions", "revisits"):
            values |= getattr(formulas, family)(m, place)
        for cell in ("block", "district"):
            cells = work.places[cell]
            values[f"{cell}_density"] = 1 + (cells[visited] == cells[row]).sum()
        others = max(values["visitors"] - 2, 0)
        score = work.buffers.vector @ work.factors.vectors[row] + work.factors.bias[row]
        stated.append(values | {"bpr": score * others / (others + 2)})
    return pd.DataFrame(stated, index=list(rows), dtype=float)


def span(seconds):
    return 0.3 * np.log((min(seconds, LONG_AGO) + 60) / (4 * HOUR))


def reach(squared):
    return 0.25 * np.log(min(squared, 2500) + 0.0025)


def stated_context(m, query, every, s):
    """From the stated signals of every place, and `s`, those of the candidates."""
    clock = local(m.town, m.time)
    angle = 2 * np.pi * (clock.hour + clock.minute / 60 + clock.second / 3600) / 24
    masses = {
        "near_mass": 0.01 * s.habit / (s.from_anchor + 0.005),
        "area_mass": 0.1 * s.habit / s.from_anchor_area**2,
        "usual_mass": 0.001 * s.habit * s.near_usual,
        "burst_mass": s.burst - 0.05,
        "peers_mass": s.peers_now - 0.01,
        "onward_mass": s.onward - 0.5,
    }
    values = {name: 0.3 * np.log(amounts.sum() + 0.1) for name, amounts in masses.items()} | {
        "one": 1,
        "anchored": query.city is None,
        "checking_in": query.intent == "checkin",
        "from_place": query.from_poi_id is not None,
        "has_categories": 1,
        "gap": span(m.gap),
        "within_minutes": np.exp(-m.gap / 600),
        "within_hours": np.exp(-m.gap / (2 * HOUR)),
        "within_day": np.exp(-m.gap / DAY),
        "hour_sine": np.sin(angle),
        "hour_cosine": np.cos(angle),
        "weekend": clock.day_of_week >= 5,
        "history": 0.4 * np.log1p(len(m.counts)),
    }
    return values | (habits(m, every.loc[m.recent]) if m.recent else {}) | last_place(m, every)


def habits(m, s):
    ago, count = m.own.ago.to_numpy(), len(m.recent)
    hops = [reach(squared) for squared in (np.diff([*map(m.offset, m.recent)], axis=0) ** 2).sum(1)]
    habit = np.array([m.faded(place, "credit", 60 * DAY, until=None) for place in m.recent])
    return {
        "earlier_gap": span(ago[1] - ago[0]) if len(ago) > 1 else 0,
        "tenure": 0.3 * np.log1p(min(ago[-1] / DAY, 365)),
        "novelty": count / m.window.place.isin(m.recent).sum(),
        "last_hop": sum(hops[:1]),
        "usual_hop": 2 * sum(hops) / (count + 1),
        "from_favourite": reach(squared_km(m.favourite, m.anchor)),
        "mainstream": 0.5 * np.log(s.visitors).mean(),
        "usual_draw": s.draw.sum() / (count + 2),
        "usual_freshness": 2 * (habit / s.visitors).mean(),
    }


def last_place(m, signals):
    if not m.last:
        return {}
    s = signals.loc[m.last]
    hops = [reach(squared_km(place, m.last)) for place, _ in m.links(m.last, onward=True)]
    return {
        "last_visitors": 0.4 * np.log(s.visitors),
        "last_district": 0.3 * np.log(s.district_density),
        "last_visits": 0.5 * np.log(max(m.counts[m.last], 1)),
        "last_onward": 2 * sum(hops) / (len(hops) + 2),
        "last_wait": s.wait,
        "last_today": np.log1p(m.faded(m.last, "trust", 16 * HOUR, until=None)),
    }


@pytest.fixture(scope="module")
def pairs():
    """By kind and name, (what the engine has, what the formula gives) for each query."""
    history, recommender = learnt_history()
    shared, pipeline = recommender.engine.shared, recommender.engine.answerer.pipeline
    rows = {place: shared.places.fields.numbers[place.poi_id] for place in history.places}
    groups = {p.category: shared.places.categories.label_of(p.category or "").group for p in rows}
    found = defaultdict(list)
    for fields in QUERIES:
        query = Query(poi_ids=[place.poi_id for place in rows], **fields)
        question = settle(shared, query, recommender.records, now=0)
        RankedList(pipeline, question).retrieve()
        m = moment_of(history, query, question.request, groups)
        every = stated_signals(m, query, rows, pipeline.work)
        assert len(pipeline.places) > 40
        stated = every.set_axis(list(rows.values())).loc[pipeline.places]
        for name in stated:
            values = np.log(stated[name]) if LOGGED[ROWS.index(name)] else stated[name]
            found["signal", name].append((pipeline.values(name).copy(), values.to_numpy()))
        context = stated_context(m, query, every, stated)
        for name in CONTEXT_NAMES:
            found["context", name].append(([pipeline.work.context[name]], [context.get(name, 0)]))
    return found


@pytest.mark.parametrize(
    ("kind", "name"),
    [("signal", name) for name in (*SIGNALS, *PENALTIES)]
    + [("context", name) for name in CONTEXT_NAMES],
)
def test_a_value_follows_its_formula(pairs, kind, name):
    assert pairs[kind, name], "state its formula"
    actual, stated = np.concatenate(pairs[kind, name], axis=1, dtype=float)
    assert stated.any(), "state its formula, and give it a case where it is not zero"
    assert actual == pytest.approx(stated, abs=0.02 if name in APPROXIMATED else 0.002)


def test_the_history_exercises_credit_and_the_city_clock():
    history, _ = learnt_history()
    visits = history.table
    assert {0, 1} < set(visits.trust)
    assert (visits.credit > visits.trust).sum() > 3
    assert history.clocks["New York"].skipped > 5 * DAY
    assert (visits.clock - visits.time).max() > 100 * DAY
