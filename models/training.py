"""The retrain: counts and signals rebuilt from the visits, and a generation fitted from scratch.

One pass through the visits in time order does it all. Along the way it poses past queries, whose
signals cannot have seen the answer. The earlier ones fit the weights, and the latest check them.
"""

import os
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from flaneur.models import fitting, gate, network
from flaneur.models.engine import Engine
from flaneur.models.gate import Comparison
from flaneur.models.jit import Array
from flaneur.models.network import Network
from flaneur.models.rehearsal import Collector, Rehearsal
from flaneur.models.saving import copy_catalogue
from flaneur.models.world import World

Progress = Callable[[str, float], None]
"""Called with the stage and how much of it is done, from 0 to 1."""

QUESTIONS = {False: 40_000, True: 12_000}
"""The most past queries posed, about new places and with `include_visited`."""
PER_USER = 300
FEWEST_EXAMPLES = 500
"""With fewer than this the shipped weights stay."""
HELD_OUT, MOST_HELD_OUT = 0.1, 3000
ANONYMOUS_SHARE = 0.1
THREADS = min(os.cpu_count() or 1, 8)
_LIVE, _SHIPPED, _FITTED = range(3)
_MISSED = 10**6


class TrainingReport(BaseModel):
    """What a retrain found and decided."""

    version: int
    checkins: int
    users: int
    places: int
    repaired: int
    """Places whose live counts differed from those of the visits."""
    examples: int
    fitted_weights: bool
    """False if the shipped weights were kept, for lack of data or because they did better."""
    hit_rate: Comparison | None
    """HR@10 on held-out first visits, beside the live weights'."""
    returning_hit_rate: Comparison | None
    factors: Comparison | None
    """The factors' AUC on held-out first visits, beside popularity's."""
    seconds: float
    refusal: str | None


class Outcome(NamedTuple):
    engine: Engine
    report: TrainingReport


class Syllabus(NamedTuple):
    """The visits to stop at, in order, and what to ask at each."""

    visit: Array
    returning: Array
    anonymous: Array


class _Weights(NamedTuple):
    """The better of the shipped and the fitted network, and how it did beside the live one."""

    network: Network
    fitted: bool
    examples: int
    hit_rate: Comparison | None


def retrain(
    live: Engine, visits: Array, version: int, now: float, progress: Progress | None = None
) -> Outcome:
    """A new engine for exactly the visits that `live` has counted, with the same place numbers."""
    began, tell = time.monotonic(), progress or (lambda _stage, _done: None)
    random = np.random.default_rng(live.world.settings.seed)
    tell("Ordering visits", 0)
    rehearsal = Rehearsal(blank_copy(live), visits)
    world = rehearsal.engine.world
    (discovery, returning), duels = _fit_weights(rehearsal, live, random, tell)

    tell("Training factors", 0)
    world.index = None  # no more questions, and the factors need the memory
    rehearsal.play_to(len(visits))
    vectors = rehearsal.fit_factors(THREADS)
    world.generation = replace(
        world.generation,
        version=version,
        training=2 + secrets.randbelow(2**31 - 2),
        trained_at=now,
        discovery=discovery.network,
        returning=returning.network,
    )
    own = random.permutation(np.flatnonzero(rehearsal.first))[:MOST_HELD_OUT]
    learnt = gate.factor_duels(
        world, vectors[rehearsal.user[own]], rehearsal.visits["place"][own], random
    )
    checks = {
        "hit rate": discovery.hit_rate,
        "hit rate with include_visited": returning.hit_rate,
        "its factors' AUC, beside popularity": (factors := gate.compare_factors(duels)),
        "its factors' AUC for what they were trained on": gate.compare_factors(learnt),
    }
    report = TrainingReport(
        version=version,
        checkins=len(visits),
        users=rehearsal.users,
        places=rehearsal.engine.place_count,
        repaired=_differences(live.world, world),
        examples=discovery.examples,
        fitted_weights=discovery.fitted,
        hit_rate=discovery.hit_rate,
        returning_hit_rate=returning.hit_rate,
        factors=factors,
        seconds=time.monotonic() - began,
        refusal=gate.verdict(world, checks),
    )
    tell("Training factors", 1)
    return Outcome(rehearsal.engine, report)


def blank_copy(live: Engine) -> Engine:
    """An engine with the live one's places and erasures, and no visits."""
    engine = Engine(live.world.settings, live.erasure_key)
    copy_catalogue(live.world, engine.world)
    return engine


def choose_questions(
    rehearsal: Rehearsal, most: dict[bool, int], random: np.random.Generator
) -> Syllabus:
    """A sample from the later visits, with no user's share so large that it sets the weights."""
    total = len(rehearsal.visits)
    window = np.arange(max(total // 10, total - max(total // 5, 200_000)), total)
    chosen = []
    for returning, limit in most.items():
        index = window if returning else window[rehearsal.first[window]]
        shares = np.bincount(rehearsal.user[index])[rehearsal.user[index]]
        index = index[random.random(len(index)) * shares < PER_USER]
        index = random.permutation(index)[:limit]
        chosen.append(2 * index + returning)
    index, returning_flags = np.divmod(np.sort(np.concatenate(chosen)), 2)
    return Syllabus(index, returning_flags > 0, random.random(len(index)) < ANONYMOUS_SHARE)


def gather(rehearsal: Rehearsal, syllabus: Syllabus, tell: Progress) -> list[Collector]:
    """Examples for each network. The factors are refitted along the way, as often as is cheap."""
    count, seed = len(syllabus.visit), rehearsal.engine.world.settings.seed
    collectors = [
        Collector(int((syllabus.returning == returning).sum()), shipped, seed)
        for returning, shipped in enumerate(network.shipped())
    ]
    refits = int(np.clip(min(1_000_000 / (1 + rehearsal.first.sum()), count / 500), 1, 8))
    for n, (index, returning, anonymous) in enumerate(
        zip(*(c.tolist() for c in syllabus), strict=True)
    ):
        if n % (count // refits + 1) == 0:
            rehearsal.play_to(index)
            rehearsal.fit_factors(THREADS)
        if n % 500 == 0:
            tell("Replaying visits", n / count)
        if question := rehearsal.question(index, returning, anonymous):
            collectors[returning].add(rehearsal, question)
    return collectors


def _fit_weights(
    rehearsal: Rehearsal, live: Engine, random: np.random.Generator, tell: Progress
) -> tuple[list[_Weights], Array]:
    """Each task's weights, and the duels of the factors as they stood before the holdout."""
    syllabus = choose_questions(rehearsal, QUESTIONS, random)
    taught = len(syllabus.visit) - min(int(HELD_OUT * len(syllabus.visit)), MOST_HELD_OUT)
    collectors = gather(rehearsal, Syllabus(*(column[:taught] for column in syllabus)), tell)
    tell("Fitting weights", 0)
    rivals = live.generation.discovery, live.generation.returning
    entrants = [
        (rival, each.network, _fitted(each, live.world.settings.seed))
        for rival, each in zip(rivals, collectors, strict=True)
    ]
    held_out = Syllabus(*(column[taught:] for column in syllabus))
    all_ranks, duels = _examine(rehearsal, held_out, entrants, random, tell)

    chosen = []
    for networks, ranks, collector in zip(entrants, all_ranks, collectors, strict=True):
        # Reciprocal ranks tell close models apart better than hits do.
        merit = (1 / (3 + ranks)).sum(axis=0)
        best = _FITTED if merit[_FITTED] > merit[_SHIPPED] else _SHIPPED
        hit_rate = gate.compare_hits(ranks[:, best], ranks[:, _LIVE])
        chosen.append(_Weights(networks[best], best == _FITTED, collector.count, hit_rate))
    return chosen, duels


def _fitted(collector: Collector, seed: int) -> Network:
    if collector.count < FEWEST_EXAMPLES:
        return collector.network
    return fitting.fit(collector.examples, collector.network, seed)


def _examine(
    rehearsal: Rehearsal,
    syllabus: Syllabus,
    entrants: list[tuple[Network, Network, Network]],
    random: np.random.Generator,
    tell: Progress,
) -> tuple[list[Array], Array]:
    """Where each entrant ranks each held-out visit, task by task, and the factors' duels."""
    world, answerer = rehearsal.engine.world, rehearsal.engine.answerer
    ranks: tuple[list[list[int]], ...] = ([], [])
    duels = [np.zeros((2, 0))]
    pairs = zip(syllabus.visit.tolist(), syllabus.returning.tolist(), strict=True)
    for n, (index, returning) in enumerate(pairs):
        if n % 500 == 0:
            tell("Checking", n / len(syllabus.visit))
        if question := rehearsal.question(index, returning):
            found = [rehearsal.rank_of(question, each) for each in entrants[returning]]
            ranks[returning].append([_MISSED if rank is None else rank for rank in found])
            if question.record and not returning:
                place = np.array([question.place])
                duels.append(gate.factor_duels(world, answerer.desk.vector[None], place, random))
    return [np.array(each, np.int64).reshape(-1, 3) for each in ranks], np.hstack(duels)


def _differences(live: World, rebuilt: World) -> int:
    size = len(live.places)
    differs = (live.places.counts.parts[:size] != rebuilt.places.counts.parts[:size]).any(axis=1)
    for name in ("checkins", "visitors"):
        differs |= live.places.rows[name][:size] != rebuilt.places.rows[name][:size]
    return int(differs.sum())
