"""Check-ins in time order, and the ones to predict."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from flaneur.batch.protocols.common import ProtocolError
from flaneur.models.events.changes import CheckIns
from flaneur.models.events.intake import arrange
from flaneur.models.messages.events import CheckIn

LEARNT_SHARE = 0.8


class Moment(NamedTuple):
    """All that a recommender is told when it is asked for a list."""

    user_id: str
    timestamp: datetime
    include_visited: bool


class Probe(NamedTuple):
    """A check-in to predict."""

    position: int
    moment: Moment
    poi_id: str
    history: int
    """How many check-ins the user had made before it."""


class Timeline:
    """Distinct check-ins, oldest first. Those from `split` on are streamed."""

    def __init__(self, checkins: Iterable[CheckIn]) -> None:
        given = list(checkins)
        pieces, refusals = arrange(given, [time.time_ns() // 10**6] * len(given))
        if refusals:
            raise ProtocolError(f"check-in {refusals[0].index}: {refusals[0].reason}")
        if not pieces:
            raise ProtocolError("there are no check-ins")
        columns = pieces[0][0]
        assert isinstance(columns, CheckIns)
        distinct: dict[tuple[str, str, int], CheckIn] = {}
        for i in np.argsort(columns.time, kind="stable").tolist():
            distinct.setdefault((given[i].user_id, given[i].poi_id, int(columns.time[i])), given[i])
        self.checkins = list(distinct.values())
        self.times = [second for _, _, second in distinct]
        self.split = int(LEARNT_SHARE * len(self.checkins))

    def probes(self, most: int, seed: int) -> list[Probe]:
        """Streamed check-ins by a known user at a known place, up to `most` for each task.

        One task takes the places that are new to the user, and the other takes them all.
        """
        history: dict[str, int] = {}
        places: set[str] = set()
        pairs: set[tuple[str, str]] = set()
        tasks: tuple[list[Probe], list[Probe]] = ([], [])
        for position, checkin in enumerate(self.checkins):
            user, place = checkin.user_id, checkin.poi_id
            if position >= self.split and user in history and place in places:
                when = datetime.fromtimestamp(self.times[position], UTC)
                for returning in (True,) if (user, place) in pairs else (False, True):
                    moment = Moment(user, when, returning)
                    tasks[returning].append(Probe(position, moment, place, history[user]))
            history[user] = history.get(user, 0) + 1
            places.add(place)
            pairs.add((user, place))
        if not tasks[0]:
            raise ProtocolError(
                "the last fifth of the check-ins holds no first visit by a known user "
                "to a known place, so there is nothing to predict"
            )
        random = np.random.default_rng(seed)
        return sorted(task[i] for task in tasks for i in random.permutation(len(task))[:most])
