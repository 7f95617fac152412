"""Which of a user's feedback applies to a query."""

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events.types import TYPES
from flaneur.models.feedback import strengths
from flaneur.models.feedback.fatigue import Fatigue
from flaneur.models.feedback.opinions import (
    Disliked,
    Liked,
    category_lifts,
    read_opinions,
    teach_bpr,
)
from flaneur.models.feedback.stated import Stated, Unwanted
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import Question
from flaneur.models.questions.tastes import Tastes
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.request import BLEND
from flaneur.models.users import record as h
from flaneur.models.users.activity import Activity
from flaneur.models.users.visits import header_word, places_of


def is_personal(record: bytes | None) -> bool:
    """Whether a record says anything of its user's taste, which impressions alone do not."""
    if not record or header_word(record, h.RECENT):
        return bool(record)
    return any(map(Activity(record).__contains__, (*strengths.WEIGHTS, "dislike", "tastes")))


def from_feedback(question: Question, pipeline: Pipeline) -> list[Adjustment]:
    """Dislikes hold in every list. The rest is for discovery, and not for the papers' models."""
    query, request = question.query, question.request
    is_discovery = request.model == BLEND and not request.checking_in
    if query.user_ids:
        return _for_group(question, pipeline) if is_discovery else []
    if not question.record or not (activity := Activity(question.record)).names:
        return []
    opinions = read_opinions(activity, pipeline.shared.places)
    teach_bpr(pipeline, opinions)
    found: list[Adjustment] = [Disliked(opinions)] if len(opinions.disliked) else []
    if not is_discovery:
        return found
    if len(opinions.places):
        found.append(Liked(pipeline, opinions))
    if "shown" in activity:
        found.append(
            Fatigue(pipeline, activity, np.append(opinions.places, places_of(question.record)))
        )
    wanted, unwanted = _stated(activity)
    # A query that says what it is after overrules what the user said in general.
    if unwanted and not (query.categories or query.similar_to or query.poi_ids):
        found.append(Unwanted(pipeline, unwanted))
    if wanted:
        evidence = int(pipeline.work.user["distinct"]) + len(opinions.places)
        found.append(Stated(pipeline, wanted, evidence))
    return found


def _stated(activity: Activity) -> tuple[list[str], list[str]]:
    for _, _, wanted, unwanted in TYPES["tastes"].in_force(activity, {}):
        return wanted, unwanted or []
    return [], []


def _for_group(question: Question, pipeline: Pipeline) -> list[Adjustment]:
    """Only the members' tastes for categories that are not sensitive, and none of their places."""
    records = filter(None, map(question.records.get, dict.fromkeys(question.query.members)))
    lifts = [_member_lifts(pipeline, Activity(record)) for record in records]
    if not any(each.any() for each in lifts):
        return []
    return [Tastes((np.mean(lifts, axis=0) + np.min(lifts, axis=0)) / 2, "the group's")]


def _member_lifts(pipeline: Pipeline, activity: Activity) -> Array:
    places, traits = pipeline.shared.places, pipeline.work.traits
    if not activity.names:
        return np.zeros(len(traits), np.float32)
    lifts = category_lifts(pipeline, read_opinions(activity, places), sensitive=False)
    for names, sign in zip(_stated(activity), (1, -1), strict=True):
        lifts[list(places.categories.below(names).numbers)] += sign * strengths.STATED
    return lifts * ~traits["sensitive"]
