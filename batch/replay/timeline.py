"""Check-ins in time order, and the questions that each task asks of them."""

import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np

from flaneur.batch.protocols.common import ProtocolError
from flaneur.models.events.changes import CheckIns, Work
from flaneur.models.events.intake import arrange
from flaneur.models.messages.events import CheckIn
from flaneur.models.places.categories import Categories
from flaneur.models.places.fields import tidy
from flaneur.models.settings import ModelSettings
from flaneur.models.units import HOUR

LEARNT_SHARE = 0.8
HOUR_AHEAD, NEW_PLACES, ALL_PLACES = "hour-ahead", "new-places", "all-places"


class Moment(NamedTuple):
    """All that a recommender is told when it is asked for a list. These are fields of a query."""

    user_id: str
    timestamp: datetime
    intent: Literal["discover", "checkin"]
    include_visited: bool


class Question(NamedTuple):
    """A check-in to predict."""

    position: int
    """How many of the timeline's check-ins are known when it is asked."""
    task: str
    moment: Moment
    poi_id: str
    history: int
    """How many of those are the user's."""
    gap: int
    """Seconds since the last of them."""


def as_work(checkins: Sequence[CheckIn]) -> Work:
    pieces, refusals = arrange(checkins, [time.time_ns() // 10**6] * len(checkins))
    if refusals:
        raise ProtocolError(f"check-in {refusals[0].index}: {refusals[0].reason}")
    if not pieces:
        raise ProtocolError("there are no check-ins")
    return pieces[0][0]


def utc(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)


class Timeline:
    """Distinct check-ins, oldest first. Those from `split` on are streamed.

    For `validation` the last fifth is dropped, so that nothing chosen by the result has seen it.
    """

    def __init__(self, checkins: Iterable[CheckIn], validation: bool = False) -> None:
        given = list(checkins)
        columns = as_work(given)
        assert isinstance(columns, CheckIns)
        if all(checkin.lat is None for checkin in given):
            raise ProtocolError(
                "no check-in has a position, so no place could be recommended; "
                "if the file has positions, name their columns with --column lat=NAME and lon=NAME"
            )
        times = columns.time.tolist()
        distinct: dict[tuple[str, str, int], CheckIn] = {}
        for i in np.argsort(columns.time, kind="stable").tolist():
            distinct.setdefault((given[i].user_id, given[i].poi_id, times[i]), given[i])
        kept = int(LEARNT_SHARE * len(distinct)) if validation else len(distinct)
        self.checkins = list(distinct.values())[:kept]
        self.times = [second for _, _, second in distinct][:kept]
        self.split = int(LEARNT_SHARE * kept)

    def questions(self, tasks: Sequence[str], most: int, settings: ModelSettings) -> list[Question]:
        """Up to `most` for each task, in order of position. No task alters another's sample."""
        by_task: dict[str, list[Question]] = {task: [] for task in tasks}
        for question in self._every_question(Categories(settings)):
            if question.task in by_task:
                by_task[question.task].append(question)
        if not any(by_task[task] for task in (set(tasks) - {ALL_PLACES} or tasks)):
            raise ProtocolError(
                "the last fifth of the check-ins holds no first visit by a known user "
                "to a known place, so there is nothing to predict"
            )
        return sorted(
            asked[i]
            for asked in by_task.values()
            for i in np.random.default_rng(settings.seed).permutation(len(asked))[:most]
        )

    def _every_question(self, categories: Categories) -> Iterator[Question]:
        """A question needs its user and its place to be known by the time that it is asked."""
        own: dict[str, list[int]] = defaultdict(list)
        first_seen: dict[str, int] = {}
        category_of: dict[str, str | list[str] | None] = {}
        pairs: set[tuple[str, str]] = set()
        for position, checkin in enumerate(self.checkins):
            user, place, second = checkin.user_id, checkin.poi_id, self.times[position]
            first_seen.setdefault(place, position)
            category_of[place] = checkin.category or category_of.get(place)
            askings = [(ALL_PLACES, position, second)] if position >= self.split else []
            if askings and (user, place) not in pairs:
                askings.append((NEW_PLACES, position, second))
                label = categories.label_of(tidy(category_of[place]))
                if not (label.errand or label.private):
                    ahead = second - HOUR
                    askings.append((HOUR_AHEAD, bisect_right(self.times, ahead), ahead))
            for task, known, asked_at in askings:
                history = bisect_left(own[user], known)
                if known >= self.split and history and first_seen[place] < known:
                    intent: Literal["discover", "checkin"]
                    intent = "discover" if task == HOUR_AHEAD else "checkin"
                    moment = Moment(user, utc(asked_at), intent, task == ALL_PLACES)
                    gap = asked_at - self.times[own[user][history - 1]]
                    yield Question(known, task, moment, place, history, gap)
            own[user].append(position)
            pairs.add((user, place))
