"""The replay protocol."""

import json

import pytest
from click.testing import CliRunner

from flaneur import CheckIn, evaluate
from flaneur.batch.generate import generate
from flaneur.batch.protocols.common import ProtocolError
from flaneur.batch.replay import evaluate_replay
from flaneur.batch.replay.baselines import BASELINES, flaneur, nearest, popularity
from flaneur.batch.replay.results import BLEND, DEFAULT, Judged, summarise
from flaneur.batch.replay.timeline import HOUR_AHEAD, Moment, Question, Timeline
from flaneur.commands.trial.evaluate import command
from flaneur.models.places.arrays import DESTINATION, ERRAND
from flaneur.models.settings import ModelSettings
from tests.models.engine.support import HOUR, MONDAY, visit


@pytest.fixture(scope="module")
def checkins():
    return [CheckIn(**c) for c in generate(2500, users=50, places=400, end=MONDAY).checkins()]


def lists_given(checkins):
    """How many check-ins were known at each query, and what every recommender then said."""
    said = []

    def spy(past, moment):
        lists = [ranker(past, moment) for ranker in (flaneur(), popularity, nearest)]
        said.append((past.checkins, past.recommender.status()["checkins"], moment, lists))
        kinds = {kind for each in lists for kind in past.places["kind"][each].tolist()}
        assert kinds <= ({DESTINATION} if moment.intent == "discover" else {DESTINATION, ERRAND})
        return []

    tasks = ["hour-ahead", "new-places"]
    evaluate_replay(checkins, tasks=tasks, baselines=False, others={"spy": spy})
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
        assert timeline.times[known - 1] <= moment.timestamp.timestamp() <= timeline.times[known]


def test_the_blend_leads_and_streaming_beats_frozen(checkins):
    result = evaluate_replay(checkins, retrains=1)
    new, freshness = result.new_places.models, result.freshness.models
    for models in (new, result.hour_ahead.models):
        assert models[BLEND].hit_rate.mean > max(models[name].hit_rate.mean for name in BASELINES)
    assert new[DEFAULT].coverage.mean > new[BLEND].coverage.mean
    assert freshness["streaming"].hit_rate.mean > freshness["frozen"].hit_rate.mean
    assert list(freshness) == ["frozen", "streaming", "retrained"]
    assert result.all_places.queries > result.new_places.queries


def test_the_timeline_sorts_drops_repeats_and_asks_only_about_the_known():
    learnt = [visit("a", "p", n) for n in range(15)] + [visit("b", "q", 15)]
    streamed = [visit("a", "q", 16), visit("a", "p", 17), visit("c", "p", 18), visit("b", "r", 19)]
    timeline = Timeline(CheckIn(**c) for c in [*reversed(learnt + streamed), learnt[0]])
    questions = timeline.questions(["new-places", "all-places"], 100, ModelSettings())
    asked = [(q.position, q.poi_id, q.moment.include_visited) for q in questions]
    assert asked == [(16, "q", True), (16, "q", False), (17, "p", True)]


def test_an_hour_ahead_asks_about_destinations_with_what_was_known_an_hour_before():
    kinds = {"bar": "Bar", "stop": "Subway", "flat": "Home", "park": "Park"}
    learnt = [visit("a", "p", n) for n in range(32)]
    learnt += [visit("b", place, 40 + n, category=kinds[place]) for n, place in enumerate(kinds)]
    streamed = [
        visit("c", "p", HOUR),
        visit("c", "park", 2 * HOUR - 1),  # c was a stranger an hour before
        visit("a", "p", 5 * HOUR),
        visit("b", "new", 7 * HOUR + 1),
        visit("a", "stop", 7 * HOUR + 2, category=None),
        visit("a", "flat", 7 * HOUR + 3, category="Home"),
        visit("a", "new", 7 * HOUR + 4),  # and this place was unknown
        visit("a", "bar", 8 * HOUR),
        visit("a", "bar", 10 * HOUR),
    ]
    timeline = Timeline(CheckIn(**c) for c in learnt + streamed)
    [question] = timeline.questions([HOUR_AHEAD], 100, ModelSettings())
    assert (question.poi_id, question.position) == ("bar", 39)
    assert (question.history, question.gap) == (33, 2 * HOUR)
    assert question.moment.timestamp.timestamp() == MONDAY + 7 * HOUR


def test_validation_is_a_replay_of_the_first_four_fifths(checkins):
    options = {"tasks": ["hour-ahead"], "baselines": False, "factors": 8}
    first = Timeline(checkins[:1500]).checkins[:1200]
    result = evaluate(checkins[:1500], validation=True, **options)
    assert result.hour_ahead == evaluate([c.model_dump() for c in first], **options).hour_ahead
    assert (result.new_places, result.all_places, result.freshness) == (None, None, None)


def test_figures_worked_by_hand():
    questions = [
        Question(0, HOUR_AHEAD, Moment(user, None, "discover", False), "p", n, n * HOUR // 2)
        for user, n in (("a", 1), ("a", 2), ("b", 30), ("b", 31))
    ]
    judged = [Judged(rank, 1, 0.5, [n, 9]) for n, rank in enumerate([0, 2, None, None])]
    variants = [[each._replace(rank=None), each] for each in judged]
    scores = summarise(questions, {"m": variants}, shown=10).models["m"]
    assert list(scores.hit_rate_by_gap.values()) == [1, 1, 0, None, None]
    assert scores.hit_rate.mean == 0.5
    assert scores.hit_rate.margin == pytest.approx(1.96 * 2**0.5 / 4)
    assert scores.ndcg.mean == (1 + 0.5) / 4
    assert scores.catalogue_share == 0.5
    assert scores.hit_rate_by_activity == {"1-4": 1, "5-19": None, "20-99": 0, "100+": None}


@pytest.mark.parametrize("count", [0, 1, 10])
def test_too_little_data_is_an_error_that_says_so(count):
    with pytest.raises(ProtocolError, match=r"no check-ins|nothing to predict"):
        evaluate_replay([CheckIn(**visit("a", "p", n)) for n in range(count)])


def test_check_ins_with_no_position_are_an_error_that_says_so():
    with pytest.raises(ProtocolError, match="no check-in has a position"):
        evaluate([visit("a", "p", n, lat=None, lon=None) for n in range(20)])


def test_the_command_prints_json_and_writes_a_report(checkins, tmp_path):
    file, page = tmp_path / "city.jsonl", tmp_path / "report.html"
    file.write_text("\n".join(c.model_dump_json() for c in checkins[:1000]))
    arguments = [str(file), "--json", "--queries", "40", "--report", str(page)]
    arguments += ["--task", "hour-ahead", "--task", "new-places", "--no-baselines"]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert json.loads(result.stdout)["new_places"]["queries"] == 40
    assert "popularity" not in json.loads(result.stdout)["hour_ahead"]["models"]
    assert "Hit rate by time since the last check-in" in page.read_text()
