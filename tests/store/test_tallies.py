"""Tallies through Redis: they are committed with their records, once."""

import pytest

from flaneur.models.measuring.hit_rate import HitSampler
from flaneur.models.messages.report import KEPT_DAYS
from flaneur.store.head import Cursor
from flaneur.store.replica import Replica
from flaneur.store.tallies import prune_tallies, read_report, read_tallies
from flaneur.store.writer import FencedError, Move, Writer
from tests.models.engine.streams import event
from tests.models.engine.support import DAY
from tests.support.writing import checkin, write


def test_a_sampled_visit_counts_once_through_a_lost_race_and_a_redelivery(store, writer):
    write(writer, [checkin("ann", "cafe"), checkin("bob", "bar")])
    plans = []

    class Overtaken(HitSampler):
        def sample(self, *arguments):
            super().sample(*arguments)
            plans.append(arguments[-1].tallies)
            if len(plans) == 1:
                write(writer, [checkin("ann", "cafe", 30)])

    sampling = Writer(Replica(store), sampler=Overtaken(None))
    visit, moves = [checkin("ann", "bar", 60)], [Move(("topic", 0), None, Cursor("id", 1))]
    write(sampling, visit, moves)
    assert len(plans) == 2 and all(plans)
    with pytest.raises(FencedError):
        write(sampling, [checkin("bob", "cafe", 60)], moves)
    write(sampling, visit)
    live = read_report(store).live_hit_rate
    assert (live.visits, live.flaneur.count, live.popularity.count) == (1, 1, 1)


def test_pruning_removes_old_days_from_redis(store, writer):
    write(writer, [event("shown", "a", None, n * DAY, poi_ids=["p"]) for n in (0, 1, KEPT_DAYS)])
    prune_tallies(store)
    [days] = read_tallies(store).of("lists").values()
    assert len(days) == 3 and days[None]["lists"] == 3
