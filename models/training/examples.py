"""The stored visits played again in time order, stopping to ask what the engine knew back then."""

from datetime import UTC, datetime
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.algorithms import bpr_batch
from flaneur.models.algorithms.negative_sampling import find_nearby, find_regions
from flaneur.models.compute.jit import Array
from flaneur.models.compute.simd import LANES
from flaneur.models.engine import Engine
from flaneur.models.events.changes import Visited
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.messages.queries import Query
from flaneur.models.places.arrays import DESTINATION, ERRAND, PRIVATE
from flaneur.models.questions.question import Question, settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.ranker import CONTEXT_WIDTH, Ranker
from flaneur.models.training.fitting import Examples
from flaneur.models.units import HOUR
from flaneur.models.users import update
from flaneur.models.users.visits import histories

HARD_NEGATIVES, SAMPLED_NEGATIVES = 23, 24
"""An example sets the true place against the best-scored candidates, and a sample of the rest."""
FEED_LEAD = HOUR
"""How long before a visit a feed is taken to have been read."""
SAME_OUTING = 6 * HOUR
_CHUNK = 200_000
_ONE_THREAD_UP_TO = 1_000_000  # pairs; one thread repeats exactly
_NO_STEPS = np.zeros((0, 1), np.int32)


class Task(IntEnum):
    """What is asked before a visit. The first three are about places that are new to the user."""

    FEED = 0
    WHERE_NEXT = 1
    NEW_CHECKIN = 2
    ANY_CHECKIN = 3
    FEED_WITH_VISITED = 4

    @property
    def is_returning(self) -> bool:
        return self >= Task.ANY_CHECKIN


class PastQuestion(NamedTuple):
    """A query as it could have been asked before a visit, and where the user then went."""

    question: Question
    place: int


class Replay:
    """Fills an engine that knows the places and no visits. `played` of the visits are in it."""

    def __init__(self, engine: Engine, visits: Array) -> None:
        self.engine, self.played = engine, 0
        visits[:] = visits[np.lexsort((visits["place"], visits["person"], visits["time"]))]
        self.visits = visits  # sorted where they are, to spare a copy of the largest array
        self.history = histories(self.visits)
        self.first = self.history["repeats"] == 0
        self._by_user = np.argsort(self.visits["person"], kind="stable").astype(np.int32)
        persons = self.visits["person"][self._by_user]
        opens = np.ones(len(visits), np.bool_)
        opens[1:] = persons[1:] != persons[:-1]
        self._user_starts = np.flatnonzero(opens)
        self.user, self._position = np.empty((2, len(visits)), np.int32)
        self.user[self._by_user] = np.cumsum(opens) - 1
        self._position[self._by_user] = np.arange(len(visits))

    @property
    def users(self) -> int:
        return len(self._user_starts)

    def previous(self, index: Array | slice) -> Array:
        """The place and time of the user's visit before each of these, or -1."""
        before = self.visits[self._by_user[self._position[index] - 1]]
        previous = np.column_stack((before["place"], before["time"]))
        previous[self._position[index] == self._user_starts[self.user[index]]] = -1
        return previous

    def asked_at(self, index: Array, task: Array) -> tuple[Array, Array]:
        """When each visit's question is asked, and how many visits are known by then."""
        times = np.ascontiguousarray(self.visits["time"], np.int64)
        time, before = times[index], self.previous(index)[:, 1]
        time = np.where(np.isin(task, (Task.FEED, Task.FEED_WITH_VISITED)), time - FEED_LEAD, time)
        time = np.where(task == Task.WHERE_NEXT, (before + time + 1) // 2, time)
        return time, np.minimum(np.searchsorted(times, time, "right"), index)

    def play_to(self, stop: int) -> None:
        while self.played < stop:
            span = slice(self.played, min(stop, self.played + _CHUNK))
            played = self.visits[span], self.first[span], self.previous(span), self.history[span]
            self.engine.apply(Visited(*played, None, 0, _NO_STEPS, _NO_STEPS))
            self.played = span.stop

    def fit_factors(self, threads: int) -> Array:
        """Train BPR from scratch on the visits played so far, and return the users' vectors."""
        shared, settings = self.engine.shared, self.engine.shared.settings
        pairs = self._by_user[self.first[self._by_user] & (self._by_user < self.played)]
        starts = np.searchsorted(self.user[pairs], np.arange(self.users + 1))
        rows = shared.places.rows[: len(shared.places)]
        seen = rows["checkins"] > 0
        if not seen.any():
            return np.zeros((self.users, settings.factors), np.float32)
        find = find_nearby if settings.sampler == "nearby" else find_regions
        fitted = bpr_batch.fit(
            starts,
            (np.cumsum(seen) - 1)[self.visits["place"][pairs]],
            int(seen.sum()),
            factors=settings.factors,
            seed=settings.seed,
            threads=threads if len(pairs) > _ONE_THREAD_UP_TO else 1,
            nearby=find(rows["lat"][seen], rows["lon"][seen]),
        )
        places = np.flatnonzero(seen)
        shared.factors.vectors[places], shared.factors.bias[places] = fitted.places, fitted.bias
        return fitted.users

    def question(self, index: int, task: Task, time: int, anonymous: bool) -> PastQuestion | None:
        """Pose a visit's query on what has been played. None if its place could not be listed."""
        shared, place = self.engine.shared, int(self.visits["place"][index])
        theirs = self._by_user[self._user_starts[self.user[index]] : self._position[index]]
        history, rows = self.visits[theirs[theirs < self.played]], shared.places.rows
        checking_in = task in (Task.NEW_CHECKIN, Task.ANY_CHECKIN)
        most = PRIVATE if task == Task.ANY_CHECKIN else ERRAND if checking_in else DESTINATION
        if rows["kind"][place] > most:
            return None
        fields: dict[str, Any] = {
            "timestamp": datetime.fromtimestamp(max(time, 0), UTC),
            "intent": "checkin" if checking_in else "discover",
            "include_visited": task.is_returning,
            "open": "any",  # today's hours say nothing of the past
        }
        last = rows[history["place"][-1]] if len(history) else None
        if task == Task.WHERE_NEXT:
            if last is None or last["kind"] > ERRAND:
                return None
            fields["from_poi_id"] = shared.places.fields.poi_ids[history["place"][-1]]
        elif anonymous and last is not None and time - int(history["time"][-1]) < 2 * HOUR:
            # Where the user has just checked in stands for a position given in the query.
            if last["lat"] != NOWHERE:
                fields["lat"], fields["lon"] = float(last["lat"] / E7), float(last["lon"] / E7)
        else:
            anonymous = False
        if last is None:
            fields["city"] = shared.places.cities.full_name(int(rows["city"][place]))
        record = None if anonymous or last is None else self._record_of(history)
        return PastQuestion(settle(shared, Query(user_id="-", **fields), {"-": record}, 0), place)

    def _record_of(self, history: Array) -> bytes:
        shared, zeros = self.engine.shared, np.zeros(len(history), np.int64)
        new = update.arrivals(history, zeros, 1, zeros)
        built = update.record(shared.buffers, shared.places.rows, update.join([None]), new, 0)
        return built.records.words[: built.records.starts[1]].tobytes()

    def score(self, past: PastQuestion, ranker: Ranker) -> tuple[Array, Array]:
        """The candidates' scores, and which is the true place. The pipeline keeps the signals."""
        pipeline = self.engine.answerer.pipeline
        RankedList(pipeline, past.question, ranker).retrieve()
        return pipeline.scores, pipeline.places == past.place

    def rank_of(self, past: PastQuestion, ranker: Ranker) -> int | None:
        """How many candidates score above the true place, or None if it is not a candidate."""
        scores, true = self.score(past, ranker)
        return int((~(scores < scores[true.argmax()])).sum()) - 1 if true.any() else None


class Collector:
    """Gathers examples from the signals that each question leaves behind."""

    def __init__(self, most: int, ranker: Ranker, seed: int) -> None:
        width = 1 + HARD_NEGATIVES + SAMPLED_NEGATIVES
        self.ranker, self.count = ranker, 0
        self._random = np.random.default_rng(seed)
        self._all = Examples(
            np.zeros((most, CONTEXT_WIDTH), np.float32),
            np.zeros((most, width, len(ranker.hidden)), np.float16),
            np.zeros((most, width), np.float32),
        )

    @property
    def examples(self) -> Examples:
        return Examples(*(array[: self.count] for array in self._all))

    def add(self, replay: Replay, past: PastQuestion) -> None:
        scores, true = replay.score(past, self.ranker)
        if len(scores) <= 1 + HARD_NEGATIVES + SAMPLED_NEGATIVES or not true.any():
            return
        order = np.argsort(np.where(true, -np.inf, -scores))
        hard, step = 1 + HARD_NEGATIVES, (len(order) - 1 - HARD_NEGATIVES) / SAMPLED_NEGATIVES
        # Evenly spaced by rank, which varies less than a free sample does.
        spaced = ((np.arange(SAMPLED_NEGATIVES) + self._random.random()) * step).astype(np.int64)
        tile, lane = np.divmod(np.concatenate((order[:hard], order[hard + spaced])), LANES)
        work = replay.engine.answerer.pipeline.work
        tiles = work.signals.reshape(len(work.signals), -1, LANES)
        self._all.context[self.count] = work.context_values
        self._all.signals[self.count] = tiles[tile, : len(self.ranker.hidden), lane]
        self._all.offsets[self.count, hard:] = np.log(step)
        self.count += 1
