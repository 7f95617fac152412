"""The catalogue's fields, duplicates, and looking places up."""

import random

import numpy as np
import pytest

from flaneur import Place
from flaneur.models.events.intake import read_places
from flaneur.models.places.fields import FIELDS
from flaneur.models.places.fields.duplicates import Duplicates
from flaneur.models.places.name_search import digest
from tests.models.engine.support import DAY, HOUR, at, exported, learnt, visit

ENTRY = {
    "poi_id": "p",
    "name": "The Moth",
    "category": ["Bar", "Pub"],
    "city": "NYC",
    "closed": False,
    "private": True,
    "hours": "Mo-Fr 16:00-02:00",
    "attributes": {"price": 2, "vegan": True, "cuisine": ["thai"]},
    "same_as": "q",
    "source": "osm",
    **at(),
}


def test_every_field_of_the_message_is_stored_exported_and_cleared():
    stored = {name for field in FIELDS for name in field.parts or [field.name]}
    assert {"poi_id", *stored} == set(Place.model_fields) == {"deleted", *ENTRY}
    recommender = learnt([], [ENTRY]).copy()
    assert exported(recommender)[1] == [recommender.inspect_place("p")] == [ENTRY]
    recommender.update_places([dict.fromkeys(ENTRY) | {"poi_id": "p"}])
    assert recommender.inspect_place("p") == {"poi_id": "p"}
    assert recommender.inspect_place("unheard of") is None


def test_a_tombstone_deletes_the_place_that_its_key_names():
    [(work, _)], refusals = read_places([None] * 4, [b"p", None, b"\xff", b"x" * 257])
    assert work.places == [Place(poi_id="p", deleted=True)]
    assert [each[:2] for each in refusals] == [(n, "tombstone") for n in (1, 2, 3)]


def test_chains_and_cycles_resolve_as_a_walk_from_each_place_does():
    rng, duplicates, named = random.Random(0), Duplicates(), {}

    def walk(path):
        following = named.get(path[-1]) or path[-1]
        return min(path[path.index(following) :]) if following in path else walk([*path, following])

    for _ in range(500):
        edits = {rng.choice("abcdefg"): rng.choice([*"abcdefgh", None]) for _ in range(2)}
        before, affected = duplicates.originals.copy(), duplicates.update(edits)
        named |= edits
        assert duplicates.originals == {p: walk([p]) for p in named if walk([p]) != p}
        assert {p for p, _ in before.items() ^ duplicates.originals.items()} <= set(affected)


def test_a_names_key_ignores_case_accents_and_punctuation():
    keys, _ = digest(["Joe's Café", "JOES CAFE", " joes-cafe\0", "Joe's Bar", "東京", None, "…"])
    assert len(set(keys[:3])) == 1
    assert len(set(keys[2:6])) == 4
    assert np.flatnonzero(keys == 0).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("cafe", ["plain", "busy", "paris"]),
        ("CAFÉ joe", ["busy"]),
        ("joes", ["busy"]),
        ("京", ["tower"]),
        ("w", []),
        ("cafeteria", []),
        (" ! ", []),
    ],
)
def test_places_are_found_by_name_unless_they_are_hidden(text, found):
    names = {"plain": "Café", "busy": "Joe's Cafe", "tower": "東京タワー", "shut": "Old Cafe"}
    entries = [{"poi_id": poi_id, "name": name, **at()} for poi_id, name in names.items()]
    checkins = [
        *(visit(user, "busy") for user in "ab"),
        visit("a", "paris", name="Grand Café", **at("Paris")),
        visit("a", "home", name="Joe's cafe at home", category="Home"),
        visit("a", "flat", name="Cafe Joe", category=None),
    ]
    recommender = learnt(checkins, [*entries, {"poi_id": "shut", "closed": True}])
    assert [each["poi_id"] for each in recommender.find_places(text)] == found
    assert [each["poi_id"] for each in recommender.find_places(text, k=1)] == found[:1]
    assert len(recommender.find_places(text, city="Paris")) == found.count("paris")


def test_busy_hours_are_local_and_need_a_crowd():
    recommender = learnt([visit("a", "p"), visit("b", "p", HOUR // 2)])
    assert recommender.busy_hours("p") is recommender.busy_hours("q") is None
    recommender.learn([visit("c", "p", 5 * DAY + 8 * HOUR)])
    busy = recommender.busy_hours("p")
    assert (busy["weekday"][12], busy["weekend"][20], sum(map(sum, busy.values()))) == (2, 1, 3)
    recommender.update_places([{"poi_id": "p", "private": True}])
    assert recommender.busy_hours("p") is None
