"""The shared state as flat arrays and JSON, and back.

Only what cannot be worked out again is saved. Slots, cities and category totals are recounted from
the facts and the ledger, under the settings of the process that loads them.
"""

from typing import Any

import numpy as np

from flaneur.models.facts import Facts
from flaneur.models.jit import Array
from flaneur.models.ledger import Ledger
from flaneur.models.names import Categories
from flaneur.models.network import load_networks, save_networks
from flaneur.models.places import Places
from flaneur.models.state import PULSE, Factors, no_traces
from flaneur.models.world import Generation, World

Saved = dict[str, Any]
_TOTALS = ("checkins", "visitors", *PULSE)


def save_world(world: World) -> Saved:
    places, traces, size = world.places, world.traces, len(world.places)
    cities = places.cities.by_size(range(len(places.cities.ids)))
    trails, moves = np.flatnonzero(traces.tags), np.flatnonzero(traces.moves)
    return {
        **places.facts.save(),
        **{f"place.{name}": np.ascontiguousarray(places.rows[name][:size]) for name in _TOTALS},
        "ledger": places.ledger.save(),
        "categories": places.categories.save(),
        "callers": traces.callers[:size],
        "links": traces.links[:size],
        "moves": np.stack((moves, traces.moves.flat[moves])),
        "tries": traces.tries,
        "cities": [places.cities.ids[city] for city in cities],
        "latest": traces.latest[cities],
        "city_clock": traces.city_clock[cities],
        "trails": trails.astype(np.int32),
        **{name: getattr(traces, name)[trails] for name in ("tags", "stops", "companions")},
        "markers": list(world.markers),
        "known_places": world.known_places,
        "unused": sorted(world.unused),
        **_save_model(world),
    }


def load_world(world: World, saved: Saved) -> None:
    """Fill an empty world."""
    size = len(saved["poi_ids"])
    facts, categories = Facts.load(saved), Categories(saved["categories"])
    places = world.places = Places(world.settings, facts, categories, Ledger.load(saved["ledger"]))
    cities = places.cities.number(np.array(saved["cities"], np.int64))
    places.add(np.arange(size))
    for name in _TOTALS:
        places.rows[name][:size] = saved[f"place.{name}"]
    places.refresh(np.arange(size, dtype=np.int32))

    world.traces = no_traces()._replace(
        callers=saved["callers"].copy(), links=saved["links"].copy()
    )
    world.factors = Factors(saved["vectors"].copy(), saved["bias"].copy())
    world.generation = _load_generation(saved)
    world.make_room()
    traces = world.traces
    traces.moves.flat[saved["moves"][0]] = saved["moves"][1]
    traces.moves_from[:], traces.tries[:] = traces.moves.sum(axis=2), saved["tries"]
    traces.latest[cities], traces.city_clock[cities] = saved["latest"], saved["city_clock"]
    for name in ("tags", "stops", "companions"):
        getattr(traces, name)[saved["trails"]] = saved[name]
    world.markers.add(saved["markers"])
    world.known_places, world.unused = saved["known_places"], set(saved["unused"])


def copy_catalogue(source: World, world: World) -> None:
    """Give an empty world another's places, under the same numbers, and its erasure markers."""
    everything = np.arange(len(source.places), dtype=np.int32)
    world.places.facts = source.places.facts.copy()
    world.places.add(everything)
    world.places.refresh(everything)
    world.make_room()
    world.seed(everything)
    world.markers.add(list(source.markers))
    world.unused = set(source.unused)


def save_generation(world: World) -> Saved:
    """What a rollback needs. Rows are tied to ids, since a freed number goes to another place."""
    return _save_model(world) | {"owners": _owners(world)}


def adopt_generation(world: World, saved: Saved) -> None:
    size, shared = len(world.places), min(len(world.places), len(saved["owners"]))
    world.generation = _load_generation(saved)
    vectors = np.zeros((size, saved["vectors"].shape[1]), np.float32)
    world.factors = Factors(vectors, np.zeros(size, np.float32))
    world.make_room()
    world.seed(np.arange(size))
    same = np.flatnonzero(_owners(world)[:shared] == saved["owners"][:shared])
    world.factors.vectors[same], world.factors.bias[same] = (
        saved["vectors"][same],
        saved["bias"][same],
    )


def _owners(world: World) -> Array:
    return world.checksums(np.arange(len(world.places)))


def _save_model(world: World) -> Saved:
    generation, size = world.generation, len(world.places)
    return {
        "generation": [generation.version, generation.training, generation.trained_at],
        "sampler": generation.sampler,
        "vectors": world.factors.vectors[:size],
        "bias": world.factors.bias[:size],
        **save_networks((generation.discovery, generation.returning)),
    }


def _load_generation(saved: Saved) -> Generation:
    version, training, trained_at = saved["generation"]
    return Generation(version, training, trained_at, saved["sampler"], *load_networks(saved))
