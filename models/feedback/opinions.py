"""Likes, saves, clicks and dislikes: tastes for categories, BPR steps, and places to leave out."""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events.types.feedback import in_force
from flaneur.models.features.categories import GROUPS
from flaneur.models.feedback import strengths
from flaneur.models.places.arrays import DESTINATION, ERRAND
from flaneur.models.places.fields import CATEGORY
from flaneur.models.places.table import Places
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.tastes import Tastes, log_lifts
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.users.activity import Activity, second_of

LATEST = 200
"""How many of each type teach taste. Every dislike keeps its place out."""
_FEWEST_VISITORS = 3


class Opinions(NamedTuple):
    """The known places that a user has spoken of, each once, and for or against how strongly."""

    places: Array
    weights: Array
    """A dislike is -1, whatever else was said."""
    disliked: Array
    kept: Array
    """The places that they liked or saved."""


def read_opinions(activity: Activity, places: Places) -> Opinions:
    fields, weights, said = places.fields, dict[str, float](), {}
    for name, weight in sorted(strengths.WEIGHTS.items(), key=lambda item: item[1]):
        since = second_of(activity.lines(name)[-LATEST:][0]) if name in activity else 0
        said[name] = [row[2] for row in in_force(activity, name, fields.originals, since)]
        weights |= dict.fromkeys(said[name], weight)
    disliked = [row[2] for row in in_force(activity, "dislike", fields.originals)]
    weights |= dict.fromkeys(disliked[-LATEST:], -1.0)
    numbers, barred, kept = map(fields.find, (list(weights), disliked, said["like"] + said["save"]))
    amounts = np.array(list(weights.values()), np.float32)
    # A place that they may not see is like an unknown one, or its nature would show through.
    seen = (numbers >= 0) & (places.rows["kind"][numbers] <= ERRAND)
    return Opinions(numbers[seen], amounts[seen], barred[barred >= 0], kept[kept >= 0])


class Disliked(Adjustment):
    barred_as = "disliked"

    def __init__(self, opinions: Opinions) -> None:
        self.barred = opinions.disliked


class Liked(Tastes):
    def __init__(self, pipeline: Pipeline, opinions: Opinions) -> None:
        super().__init__(category_lifts(pipeline, opinions, sensitive=True), "the user's")
        self._kept = np.zeros(len(pipeline.work.places), np.bool_)
        self._kept[opinions.kept] = True
        self._offered = opinions.kept
        self._liked = set(pipeline.work.places["category"][opinions.kept].tolist())

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        pipeline.offer(self._offered)
        return super().retrieve(pipeline, trees, wanted)

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        return (
            super().change(pipeline, new) + strengths.OWN_PLACE * self._kept[pipeline.places[new]]
        )

    def reason(self, pipeline: Pipeline, candidate: int) -> str | None:
        place = pipeline.places[candidate]
        if not main_category(pipeline, place):
            return None
        if self._kept[place]:
            return "you liked or saved it"
        category = pipeline.work.places["category"][place]
        return (
            "like places you liked"
            if category in self._liked and self._lifts[category] > 0
            else None
        )


def main_category(pipeline: Pipeline, place: int) -> str | None:
    """The name that a reason may use. A sensitive place has none, and is not tied to the user."""
    places = pipeline.shared.places
    return places.categories.for_reply(places.texts[place, CATEGORY])[1]


def category_lifts(pipeline: Pipeline, opinions: Opinions, sensitive: bool) -> Array:
    """By category: what the user's likes add and their dislikes take away."""
    rows, traits = pipeline.work.places[opinions.places], pipeline.work.traits
    counted = (rows["kind"] == DESTINATION) & (rows["category"] > 0)
    if not sensitive:
        counted &= np.array([bool(main_category(pipeline, p)) for p in opinions.places], np.bool_)
    category, sides = (
        rows["category"][counted],
        np.outer([1, -1], opinions.weights[counted]).clip(0),
    )
    own = np.array([np.bincount(category, side, len(traits)) for side in sides])
    groups = np.array([np.bincount(traits["group"][category], side, GROUPS) for side in sides])
    liked, disliked = log_lifts(pipeline, own, groups, sensitive)
    return (strengths.TASTE * liked - strengths.DISTASTE * disliked.clip(0)).astype(np.float32)


def teach_bpr(pipeline: Pipeline, opinions: Opinions) -> None:
    """Take one BPR step for each opinion on this query's copy of the user's vector.

    The other place of each pair is the average one, whose factors are about zero. The factors of a
    place with very few visitors are those people's doing, so it takes no step.
    """
    work = pipeline.work
    is_crowded = work.places["visitors"][opinions.places] >= _FEWEST_VISITORS
    places, weights = opinions.places[is_crowded], opinions.weights[is_crowded]
    factors, vector = work.factors.vectors[places], work.buffers.vector
    margin = np.sign(weights) * (factors @ vector)
    push = strengths.BPR_RATE * weights * (1 - np.tanh(margin / 2)) / 2
    vector += push @ factors / np.sqrt(max(len(places) / 10, 1))
