"""The stored visits played again in time order, stopping to ask what the engine knew back then."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from flaneur.models.algorithms import bpr_batch
from flaneur.models.algorithms.negative_sampling import ANYWHERE, find_nearby
from flaneur.models.compute.jit import Array
from flaneur.models.compute.lanes import LANES
from flaneur.models.engine import Engine
from flaneur.models.events.changes import Visited
from flaneur.models.features.signal_names import CONTEXT_WIDTH
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.messages.queries import Query
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.ranking.workspace import Request
from flaneur.models.training.fitting import Examples
from flaneur.models.units import HOUR
from flaneur.models.users import update as recording
from flaneur.models.users.visits import histories

HARD_NEGATIVES, SAMPLED_NEGATIVES = 23, 24
"""An example sets the true place against the best-scored candidates, and a sample of the rest."""
_CHUNK = 200_000
_ONE_THREAD_UP_TO = 1_000_000  # pairs; one thread repeats exactly
_NO_STEPS = np.zeros((0, 1), np.int32)


class Question(NamedTuple):
    """A query as it could have been asked just before a visit, and where the user then went."""

    request: Request
    record: bytes | None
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

    def earlier_visits(self, index: Array | slice) -> Array:
        """How many visits each one's user had made before it."""
        return self._position[index] - self._user_starts[self.user[index]]

    def play_to(self, stop: int) -> None:
        while self.played < stop:
            span = slice(self.played, min(stop, self.played + _CHUNK))
            before = self.visits[self._by_user[self._position[span] - 1]]
            previous = np.column_stack((before["place"], before["time"]))
            previous[self.earlier_visits(span) == 0] = -1
            played = self.visits[span], self.first[span], previous, self.history[span]
            entry = Visited(*played, None, 0, _NO_STEPS, _NO_STEPS)  # type: ignore[arg-type]
            self.engine.apply(entry)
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
        near = settings.sampler == "nearby"
        fitted = bpr_batch.fit(
            starts,
            (np.cumsum(seen) - 1)[self.visits["place"][pairs]],
            int(seen.sum()),
            factors=settings.factors,
            seed=settings.seed,
            threads=threads if len(pairs) > _ONE_THREAD_UP_TO else 1,
            nearby=find_nearby(rows["lat"][seen], rows["lon"][seen]) if near else ANYWHERE,
        )
        places = np.flatnonzero(seen)
        shared.factors.vectors[places], shared.factors.bias[places] = fitted.places, fitted.bias
        return fitted.users

    def question(self, index: int, returning: bool, anonymous: bool = False) -> Question | None:
        """Play up to a visit and pose its query. None if its place could not have been shown."""
        self.play_to(index)
        shared, (_, time, place, _, _) = self.engine.shared, self.visits.item(index)
        row = shared.places.rows[place]
        if row["visitors"] < row["visitors_needed"]:
            return None
        start = self._user_starts[self.user[index]]
        history = self.visits[self._by_user[start : self._position[index]]]
        query = Query(
            timestamp=datetime.fromtimestamp(time, UTC), beta=0, include_visited=returning
        )
        record = None
        if anonymous and len(history) and time - int(history["time"][-1]) < 2 * HOUR:
            # Where the user has just checked in stands for a position given in the query.
            last = shared.places.rows[history["place"][-1]]
            if last["lat"] != NOWHERE:
                query.lat, query.lon = float(last["lat"] / E7), float(last["lon"] / E7)
        elif len(history):
            zeros = np.zeros(len(history), np.int64)
            new = recording.arrivals(history, zeros, 1, zeros)
            built = recording.record(
                shared.buffers, shared.places.rows, recording.join([None]), new, 0
            )
            record = built.records.words[: built.records.starts[1]].tobytes()
        city = 0 if record or query.lat is not None else int(row["city"])
        return Question(self.engine.answerer.request(query, record, time, city), record, place)

    def rank_of(self, question: Question, ranker: Ranker) -> int | None:
        """How many candidates score above the true place, or None if it is not a candidate."""
        answerer = self.engine.answerer
        answerer.rank(question.request, question.record, ranker=ranker)
        places, scores = answerer.candidates()
        found = np.flatnonzero(places == question.place)
        return int((~(scores < scores[found[0]])).sum()) - 1 if len(found) else None


class Collector:
    """Gathers examples from the slate that each question leaves behind."""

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

    def add(self, replay: Replay, question: Question) -> None:
        answerer = replay.engine.answerer
        answerer.rank(question.request, question.record, ranker=self.ranker)
        places, scores = answerer.candidates()
        true = places == question.place
        if len(places) <= 1 + HARD_NEGATIVES + SAMPLED_NEGATIVES or not true.any():
            return
        order = np.argsort(np.where(true, -np.inf, -scores))
        rest = len(order) - 1 - HARD_NEGATIVES
        # Evenly spaced by rank, which varies less than a free sample does.
        spaced = (
            (np.arange(SAMPLED_NEGATIVES) + self._random.random()) * (rest / SAMPLED_NEGATIVES)
        ).astype(np.int64)
        kept = np.concatenate((order[: 1 + HARD_NEGATIVES], order[1 + HARD_NEGATIVES + spaced]))
        tiles = answerer.slate.signals.reshape(len(answerer.slate.signals), -1, LANES)
        self._all.context[self.count] = answerer.portrait.context
        self._all.signals[self.count] = tiles[
            kept // LANES, : len(self.ranker.hidden), kept % LANES
        ]
        self._all.offsets[self.count, 1 + HARD_NEGATIVES :] = np.log(rest / SAMPLED_NEGATIVES)
        self.count += 1
