"""One list: a question taken through the pipeline, with the adjustments that it calls for."""

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.feedback.adjustments import from_feedback
from flaneur.models.questions import boosts, exploration, map_area, similar, tastes
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.conditions import find_places, scope_of
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import NO_PLACES, Chosen, Pipeline
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.ranking.selection import DROPPED
from flaneur.models.retrieval.filters import AMONG, Condition

ADJUSTMENTS = (similar.similarity, tastes.traveller, tastes.group, map_area.spread, boosts.boosts)
"""Each is given the question and the prepared pipeline, and returns an `Adjustment` or None."""


class RankedList:
    """Making one prepares the pipeline. Then `retrieve` or `offer`, and `choose`."""

    def __init__(
        self, pipeline: Pipeline, question: Question, ranker: Ranker | None = None
    ) -> None:
        self.pipeline, self.question = pipeline, question
        pipeline.prepare(question.request, question.record, ranker)
        self.scope = scope_of(question, pipeline.shared.places, pipeline.work.index)
        self.adjustments = [each for make in ADJUSTMENTS if (each := make(question, pipeline))]
        self.adjustments += from_feedback(question, pipeline)
        self.changes: list[tuple[Adjustment, slice, Array | float]] = []
        """What each adjustment added to each run of candidates."""
        self.explored = NO_PLACES
        self._is_closed = False

    def retrieve(self) -> None:
        """Find and score the candidates."""
        pipeline, given = self.pipeline, self.question.query.poi_ids
        if given is not None:
            return self.offer(find_places(pipeline.shared.places, given))
        self._wanted = wanted = self._start(suggest=True)
        for adjustment in self.adjustments:
            wanted = adjustment.retrieve(pipeline, self.scope.trees, wanted)
        if wanted:
            pipeline.search(self.scope.trees, wanted)
        self.score()

    def offer(self, places: Array) -> None:
        """Score those of these places that pass the filters, and no others."""
        self._start(suggest=False)
        self._is_closed = True
        self.pipeline.offer(places)
        self.score()

    def score(self) -> None:
        """Score the candidates that are new."""
        pipeline = self.pipeline
        new = pipeline.score()
        for adjustment in self.adjustments if new.stop > new.start else ():
            change = adjustment.change(pipeline, new)
            pipeline.scores[new] += change
            self.changes.append((adjustment, new, change))

    def choose(self) -> Chosen:
        """Select the list, searching further if it is short or lacks a heavy category."""
        pipeline, chosen = self.pipeline, self._select()
        if self._is_closed:
            return chosen
        while chosen.size < pipeline.request.k and self._search_further():
            self._wanted *= 2
            self.score()
            chosen = self._select()
        if chosen.gaps and self._fill_gaps(chosen.gaps):
            self.score()
            chosen = self._select()
        if chosen.size == pipeline.request.k and (
            slots := exploration.slots_for(self.question, pipeline)
        ):
            chosen = self._explore(chosen, slots)
        return chosen

    def _start(self, suggest: bool) -> int:
        barred, conditions = self.scope.barred, self.scope.conditions
        if self.adjustments:
            conditions = conditions + [c for each in self.adjustments for c in each.conditions]
            barred = np.concatenate(
                [barred, *(each.barred for each in self.adjustments)], dtype=np.int32
            )
        return self.pipeline.start(conditions, barred, suggest)

    def _select(self) -> Chosen:
        query = self.question.query
        if query.one_per is not None:
            self._keep_one_per()
        return self.pipeline.select(drop_twins=query.poi_ids is None)

    def _search_further(self) -> int:
        """With `one_per`, only a value that no candidate has can lengthen the list."""
        pipeline, places = self.pipeline, self.pipeline.shared.places
        if (attribute := self.question.query.one_per) is None:
            return pipeline.search(self.scope.trees, self._wanted)
        values = places.attributes.values_of(attribute)
        is_taken = np.zeros(values.max() + 1, np.bool_)
        is_taken[self.one_per_values(pipeline.places[pipeline.scores != DROPPED])] = True
        is_taken[0] = False
        unseen = Condition("one_per", "attributes", AMONG, ~is_taken[values])
        return pipeline.search(self.scope.trees, self._wanted, also=unseen)

    def one_per_values(self, which: Array) -> Array:
        """A number for each place's value of the `one_per` attribute, or 0."""
        places = self.pipeline.shared.places
        values = places.attributes.values_of(self.question.query.one_per or "")
        return values[places.rows["attributes"][which]]

    def _keep_one_per(self) -> None:
        """Of the candidates with one value, only the most relevant may be picked."""
        pipeline, values = self.pipeline, self.one_per_values(self.pipeline.places)
        having = np.flatnonzero(values)
        having = having[np.lexsort((-pipeline.scores[having], values[having]))]
        pipeline.scores[having[1:][values[having[1:]] == values[having[:-1]]]] = DROPPED

    def _fill_gaps(self, count: int) -> int:
        """Look for a place that covers each gap fully, or else for the best few of its category."""
        pipeline, found = self.pipeline, 0
        gaps = pipeline.work.selection.gaps[:count]
        categories = pipeline.work.counts.city_categories["category"][gaps]
        for gap, category in zip(gaps.tolist(), categories.tolist(), strict=True):
            if self.scope.allows(category):
                fully = pipeline.search_categories([category], 1, covering=gap)
                found += fully or pipeline.search_categories([category], 8)
        return found

    def _explore(self, chosen: Chosen, slots: int) -> Chosen:
        """Give the last slots to untried places, by choosing again with no other candidates."""
        pipeline, k = self.pipeline, self.pipeline.request.k
        pipeline.search(exploration.TREES, exploration.WANTED + 8 * slots)
        self.score()
        picks = pipeline.work.selection.chosen[: chosen.size].copy()
        self.explored = exploration.draw(self.question, pipeline, picks, slots)
        if not len(self.explored):
            return chosen
        scores = pipeline.scores.copy()
        kept = np.concatenate((picks[: k - len(self.explored)], self.explored))
        pipeline.scores[:], pipeline.scores[kept] = DROPPED, scores[kept]
        mixed = self._select()
        pipeline.scores[:] = scores
        if mixed.size == k:
            return mixed
        self.explored = NO_PLACES  # One had a pick's name or its value for `one_per`.
        return self._select()
