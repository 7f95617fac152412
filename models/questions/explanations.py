"""`explain`: why a place is or is not in a list."""

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.features.families import REASONS
from flaneur.models.messages.replies import Explanation
from flaneur.models.questions.question import place_numbers
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.reasons import LEAST_LIFT
from flaneur.models.ranking.scoring import BLEND_POWER
from flaneur.models.ranking.selection import DROPPED
from flaneur.models.request import BLEND
from flaneur.models.retrieval.filters import PASSES

_KEPT_OUT = {
    "unknown": "no such place",
    "disliked": "the user has disliked it",
    "tastes": "the user's stated tastes exclude its category",
    "visited": "the user has been there; see include_visited",
    "intent": "it is an errand; name its category, or use intent=checkin",
    "too_far": "it is more than a day's trip away; see radius_km",
    "open": "it is shut at that time, or its hours are not known and open=known",
    "poi_ids": "it is not among poi_ids",
    "one_per": "a more relevant place has the same value",
    "duplicate": "another place has the same name and position",
    "similar_to": "it is the place that the others are like",
    "from_poi_id": "it is the place that the user is leaving",
}


def explain(ranked: RankedList, size: int) -> list[Explanation]:
    """Call it after the picks are read, since it scores more candidates."""
    pipeline, places = ranked.pipeline, ranked.pipeline.shared.places
    poi_ids = ranked.question.query.explain or []
    numbers = place_numbers(places, poi_ids)
    causes = [_kept_out(ranked, place) for place in numbers.tolist()]
    pipeline.offer(numbers[[cause is None for cause in causes]])
    ranked.score()

    picks, explanations = pipeline.work.selection.chosen[:size], []
    for poi_id, place, cause in zip(poi_ids, numbers.tolist(), causes, strict=True):
        if cause is None:
            candidate = int((pipeline.places == place).argmax())
            if candidate in picks or not (cause := _displaced(ranked, candidate, picks)):
                explanations.append(_ranked(ranked, poi_id, candidate, picks))
                continue
        message = _KEPT_OUT.get(cause, f"{cause} leaves it out")
        explanations.append(Explanation(poi_id=poi_id, listed=False, filter=cause, message=message))
    return explanations


def _kept_out(ranked: RankedList, place: int) -> str | None:
    question, pipeline = ranked.question, ranked.pipeline
    may_see, visited, failed = pipeline.examine(place) if place >= 0 else (False, False, PASSES)
    if not may_see:
        return "unknown"
    if place in (question.similar_to, question.request.from_place):
        return "similar_to" if place == question.similar_to else "from_poi_id"
    if place in ranked.scope.barred:
        return "exclude_poi_ids"
    for adjustment in ranked.adjustments:
        if place in adjustment.barred:
            return adjustment.barred_as
    if failed != PASSES:
        return pipeline.conditions[failed].name
    if visited and not question.request.include_visited:
        return "visited"
    return (
        "poi_ids" if question.query.poi_ids is not None and place not in pipeline.places else None
    )


def _displaced(ranked: RankedList, candidate: int, picks: Array) -> str | None:
    """Why a candidate that passed the filters could not be picked."""
    is_dropped = ranked.pipeline.scores[candidate] == DROPPED
    if ranked.question.query.one_per is not None:
        values = ranked.one_per_values(ranked.pipeline.places)
        if values[candidate] and (is_dropped or values[candidate] in values[picks]):
            return "one_per"
    return "duplicate" if is_dropped else None


def _ranked(ranked: RankedList, poi_id: str, candidate: int, picks: Array) -> Explanation:
    """A place outside the list ranks after it, and then by relevance among the candidates."""
    scores = ranked.pipeline.scores
    if candidate in picks:
        rank = int((picks == candidate).argmax()) + 1
        return Explanation(poi_id=poi_id, listed=True, rank=rank, message=f"listed at {rank}")
    ahead = scores > scores[candidate]
    rank = len(picks) + 1 + int(ahead.sum() - ahead[picks].sum())
    causes = _held_back(ranked, candidate, picks) if len(picks) else []
    message = f"ranked {rank}" + (f": {', '.join(causes)}" if causes else "")
    return Explanation(poi_id=poi_id, listed=False, rank=rank, held_back=causes, message=message)


def _held_back(ranked: RankedList, candidate: int, picks: Array) -> list[str]:
    """The three things that cost a place most beside the picks."""
    pipeline, lifts = ranked.pipeline, {}
    groups = pipeline.work.candidates.about["group"]
    if (
        pipeline.scores[candidate] >= pipeline.scores[picks].min()
        and groups[candidate] in groups[picks]
    ):
        return ["the list has enough of its kind"]
    if pipeline.request.model == BLEND:
        found = BLEND_POWER * pipeline.lifts_over_picks(np.array([candidate]), len(picks))[0]
        lifts = dict(zip((reason.held_back for reason in REASONS), found.tolist(), strict=True))
        shut = pipeline.values("likely_shut")
        lifts["places like it are usually shut then"] = shut[picks].mean() - shut[candidate]
    for adjustment in ranked.adjustments:
        changes = np.zeros(pipeline.scored)
        for _, span, change in (each for each in ranked.changes if each[0] is adjustment):
            changes[span] = change
        lifts[adjustment.held_back] = changes[candidate] - changes[picks].mean()
    worst = sorted(
        (lift, words) for words, lift in lifts.items() if words and lift < -LEAST_LIFT / 2
    )
    return [words for _, words in worst[:3]] or ["a little behind on many signals"]
