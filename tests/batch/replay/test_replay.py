"""The replay protocol."""

import json

import pytest
from click.testing import CliRunner

from flaneur import CheckIn
from flaneur.batch.generate import generate
from flaneur.batch.protocols.common import ProtocolError
from flaneur.batch.replay import evaluate_replay
from flaneur.batch.replay.baselines import BASELINES, flaneur
from flaneur.batch.replay.results import BLEND, DEFAULT, Judged, summarise
from flaneur.batch.replay.timeline import Moment, Probe, Timeline
from flaneur.commands.trial.evaluate import command
from tests.models.engine.support import MONDAY, visit


@pytest.fixture(scope="module")
def checkins():
    return [CheckIn(**c) for c in generate(2500, users=50, places=400, end=MONDAY).checkins()]


def lists_given(checkins):
    """How many check-ins were known at each query, and what every recommender then said."""
    said = []

    def spy(past, moment):
        lists = [rival(past, moment) for rival in (flaneur(), *BASELINES.values())]
        said.append((past.checkins, past.recommender.status()["checkins"], moment, lists))
        return []

    evaluate_replay(checkins, retrains=0, rivals={"spy": spy})
    return said


def test_the_evaluator_cannot_see_the_future(checkins):
    """Rewriting everything after a moment changes no list given up to it, and some given later."""
    turn = 2300
    places = [c.model_dump(exclude={"user_id", "timestamp"}) for c in reversed(checkins[turn:])]
    rewritten = [c.model_copy(update=p) for c, p in zip(checkins[turn:], places, strict=True)]
    real, other = lists_given(checkins), lists_given(checkins[:turn] + rewritten)

    before = [each for each in real if each[0] < turn]
    assert len(before) > 50
    assert other[: len(before)] == before
    assert other != real
    timeline = Timeline(checkins)
    for known, learnt, moment, _ in real:
        assert known == learnt
        assert timeline.checkins[known].user_id == moment.user_id, "it is the very next check-in"


def test_the_blend_leads_and_streaming_beats_frozen(checkins):
    result = evaluate_replay(checkins, retrains=1)
    new, freshness = result.new_places.models, result.freshness.models
    assert new[BLEND].hit_rate.mean > max(new[name].hit_rate.mean for name in BASELINES)
    assert new[DEFAULT].coverage.mean > new[BLEND].coverage.mean
    assert freshness["streaming"].hit_rate.mean > freshness["frozen"].hit_rate.mean
    assert list(freshness) == ["frozen", "streaming", "retrained"]
    assert result.all_places.queries > result.new_places.queries


def test_the_timeline_sorts_drops_repeats_and_asks_only_about_the_known():
    learnt = [visit("a", "p", n) for n in range(15)] + [visit("b", "q", 15)]
    streamed = [visit("a", "q", 16), visit("a", "p", 17), visit("c", "p", 18), visit("b", "r", 19)]
    timeline = Timeline(CheckIn(**c) for c in [*reversed(learnt + streamed), learnt[0]])
    asked = [(p.position, p.poi_id, p.moment.include_visited) for p in timeline.probes(100, 0)]
    assert asked == [(16, "q", False), (16, "q", True), (17, "p", True)]


def test_figures_worked_by_hand():
    probes = [
        Probe(0, Moment(user, None, False), "p", n)
        for user, n in (("a", 1), ("a", 2), ("b", 30), ("b", 31))
    ]
    judged = [Judged(rank, 1, 0.5, [n, 9]) for n, rank in enumerate([0, 2, None, None])]
    scores = summarise(probes, {"m": judged}, shown=10).models["m"]
    assert scores.hit_rate.mean == 0.5
    assert scores.hit_rate.margin == pytest.approx(1.96 * 2**0.5 / 4)
    assert scores.ndcg.mean == (1 + 0.5) / 4
    assert scores.catalogue_share == 0.5
    assert scores.hit_rate_by_activity == {"1-4": 1, "5-19": None, "20-99": 0, "100+": None}


@pytest.mark.parametrize("count", [0, 1, 10])
def test_too_little_data_is_an_error_that_says_so(count):
    with pytest.raises(ProtocolError, match=r"no check-ins|nothing to predict"):
        evaluate_replay([CheckIn(**visit("a", "p", n)) for n in range(count)])


def test_the_command_prints_json_and_writes_a_report(checkins, tmp_path):
    file, page = tmp_path / "city.jsonl", tmp_path / "report.html"
    file.write_text("\n".join(c.model_dump_json() for c in checkins[:1000]))
    arguments = [str(file), "--json", "--retrains", "0", "--queries", "40", "--report", str(page)]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert json.loads(result.stdout)["new_places"]["queries"] == 40
    assert "Hit rate by activity" in page.read_text()
