"""Places from a snapshot in format 1's layout."""

import numpy as np

from flaneur.models.engine import Engine
from flaneur.models.geo.distance import NOWHERE, to_e7
from flaneur.models.migration.places import split_fields
from tests.models.engine.support import DAY, at, exported, learnt, shown, visit

HERE, THERE = (to_e7(list(at(north_km=km).values())).tolist() for km in (0, 1))
BLANK = [NOWHERE, NOWHERE]


def migrated(recommender, tables):
    """The recommender, with its places' fields read from these tables instead."""
    engine, newer = recommender.engine, ("votes.", "catalogue.", "listed", "regulars")
    saved = {key: value for key, value in engine.save().items() if not key.startswith(newer)}
    split_fields(saved := saved | tables)
    recommender.store.engine = Engine.load(saved, engine.shared.settings, engine.erasure_key)
    return recommender


def test_its_visitors_vote_for_the_stored_values_and_the_catalogue_is_whole():
    checkins = [
        *(visit(user, "busy") for user in "abc"),
        visit("a", "listed"),
        visit("a", "nowhere"),
        *(visit(user, "twice", n * DAY) for user in "ab" for n in range(2)),
    ]
    positions = [[HERE, BLANK], [HERE, THERE], [[0, 0], BLANK], [HERE, BLANK]]
    recommender = migrated(
        learnt(checkins),
        {
            "positions": np.array(positions, np.int32),
            "since": np.zeros((4, 4), np.uint32),
            "flags": np.array([[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 0]], np.bool_),
            "labels": [None, "Pub\x1fBar", "NYC", "Gym"],
            "label_codes": np.array([1, 2, 0, 0, 1, 0, 3, 2, 3, 0, 0, 0, 3, 0, 0, 0], np.int32),
            "names": [["The Moth", "Old", None, None], [None, "New", None, None]],
        },
    )
    busy = {"poi_id": "busy", "category": ["Pub", "Bar"], "city": "NYC", "name": "The Moth", **at()}
    listed = {"poi_id": "listed", "category": "Gym", "city": "NYC", "name": "New", "closed": True}
    assert exported(recommender)[1] == [listed | at(north_km=1)]
    assert set(shown(recommender)) == {"busy"}

    recommender.learn([visit("x", "busy", -DAY, category="Art Gallery", name="A", **at("Sydney"))])
    recommender.forget("c")
    assert recommender.inspect_place("busy") == busy
    recommender.retrain()  # which finds that nobody has been to "twice" three times
    assert set(shown(recommender)) == {"busy", "twice"}


def test_one_with_no_places_loads():
    empty = {"positions": np.zeros((0, 2, 2), np.int32), "flags": np.zeros((0, 3), np.bool_)}
    texts = {"labels": [], "label_codes": np.zeros(0, np.int32), "names": [[], []], "since": None}
    recommender = migrated(learnt([]), empty | texts)
    recommender.learn([visit("a", "p")])
    assert set(shown(recommender)) == {"p"}
