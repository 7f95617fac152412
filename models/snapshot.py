"""The shared state as flat arrays and JSON, and back.

Only what cannot be worked out again is saved. Slots, cities and category totals are recounted from
places' fields and visit times, under the settings of the process that loads them.
"""

from typing import Any

import numpy as np

from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.compute.jit import Array
from flaneur.models.places.categories import Categories
from flaneur.models.places.fields.store import FieldStore
from flaneur.models.places.table import Places
from flaneur.models.places.visit_times import VisitTimes
from flaneur.models.ranking.ranker import load_rankers, save_rankers
from flaneur.models.shared_state import SharedState, TrainedModel

Saved = dict[str, Any]
_TOTALS = ("checkins", "visitors")


def save_state(shared: SharedState) -> Saved:
    places, size = shared.places, len(shared.places)
    return {
        **places.fields.save(),
        **{f"place.{name}": np.ascontiguousarray(places.rows[name][:size]) for name in _TOTALS},
        "regulars": places.visibility["regulars"][:size].copy(),
        "ledger": places.visit_times.save(),
        "categories": places.categories.save(),
        **shared.features.save(places),
        "markers": list(shared.markers),
        "repairs": [shared.repairs_asked, shared.repairs_done],
        "known_places": shared.known_places,
        "unused": sorted(shared.unused),
        **_save_model(shared),
    }


def load_state(shared: SharedState, saved: Saved) -> None:
    """Fill an empty state."""
    size = len(saved["poi_ids"])
    fields, categories = FieldStore.load(saved), Categories(shared.settings, saved["categories"])
    places = shared.places = Places(
        shared.settings, fields, categories, VisitTimes.load(saved["ledger"])
    )
    places.add(np.arange(size))
    for name in _TOTALS:
        places.rows[name][:size] = saved[f"place.{name}"]
    places.visibility["regulars"][:size] = saved["regulars"]
    places.refresh(np.arange(size, dtype=np.int32))

    shared.features.load(places, saved)
    shared.factors = PlaceFactors(saved["vectors"].copy(), saved["bias"].copy())
    shared.trained_model = _load_trained_model(saved)
    shared.make_room()
    shared.markers.add(saved["markers"])
    shared.repairs_asked, shared.repairs_done = saved["repairs"]
    shared.known_places, shared.unused = saved["known_places"], set(saved["unused"])


def copy_catalogue(source: SharedState, shared: SharedState) -> None:
    """Give an empty state another's places, under the same numbers, and its erasure markers."""
    everything = np.arange(len(source.places), dtype=np.int32)
    shared.places.fields = source.places.fields.copy()
    shared.places.add(everything)
    shared.places.refresh(everything)
    shared.make_room()
    shared.seed(everything)
    shared.markers.add(list(source.markers))
    shared.repairs_asked, shared.repairs_done = source.repairs_asked, source.repairs_done
    shared.unused = set(source.unused)


def save_trained_model(shared: SharedState) -> Saved:
    """What a rollback needs. Rows are tied to ids, since a freed number goes to another place."""
    return _save_model(shared) | {"owners": _owners(shared)}


def adopt_trained_model(shared: SharedState, saved: Saved) -> None:
    size, common = len(shared.places), min(len(shared.places), len(saved["owners"]))
    shared.trained_model = _load_trained_model(saved)
    vectors = np.zeros((size, saved["vectors"].shape[1]), np.float32)
    shared.factors = PlaceFactors(vectors, np.zeros(size, np.float32))
    shared.make_room()
    shared.seed(np.arange(size))
    same = np.flatnonzero(_owners(shared)[:common] == saved["owners"][:common])
    shared.factors.vectors[same], shared.factors.bias[same] = (
        saved["vectors"][same],
        saved["bias"][same],
    )


def _owners(shared: SharedState) -> Array:
    return shared.checksums(np.arange(len(shared.places)))


def _save_model(shared: SharedState) -> Saved:
    trained_model, size = shared.trained_model, len(shared.places)
    return {
        "generation": [trained_model.version, trained_model.training, trained_model.trained_at],
        "sampler": trained_model.sampler,
        "vectors": shared.factors.vectors[:size],
        "bias": shared.factors.bias[:size],
        **save_rankers((trained_model.discovery, trained_model.returning)),
    }


def _load_trained_model(saved: Saved) -> TrainedModel:
    version, training, trained_at = saved["generation"]
    return TrainedModel(version, training, trained_at, saved["sampler"], *load_rankers(saved))
