"""Attributes: their limits, and the arrays that queries read, against plain Python."""

import random

import pytest

from flaneur import Place
from tests.models.engine.support import learnt

VALUES = {
    "price": [1, 2, 2.0, 3.5, "2", True],
    "vegan": [True, False, 1, 0],
    "cuisine": ["Thai", "LAO", ["thai", "lao"], ["Pizza", "thai"], []],
    "chain": ["Pret", "PRET", "Café", "Cafe\u0301"],
}
CONDITIONS = [
    {},
    {"vegan": True},
    {"vegan": False},
    {"price": 2},
    {"price": {"max": 2}},
    {"price": {"min": 1.5, "max": None}, "vegan": [True, 1]},
    {"cuisine": "thai"},
    {"cuisine": ["lao", "pizza"], "chain": "pret"},
    {"cuisine": []},
    {"chain": "CAFÉ"},
    {"unheard of": {"min": 0}},
]


def plain(value):
    texts = value if isinstance(value, list) else [value]
    return [
        (type(v) is bool, v.lower().replace("e\u0301", "é") if isinstance(v, str) else v)
        for v in texts
    ]


def meets(value, condition):
    if isinstance(condition, dict):
        low, high = condition.get("min") or 0, condition.get("max") or 99
        return type(value) in (int, float) and low <= value <= high
    return bool(set(plain(value)) & set(plain(condition)))


def numbered(recommender):
    places = recommender.engine.shared.places
    return places.attributes, places.rows["attributes"][: len(places)]


def test_the_arrays_follow_any_run_of_edits():
    rng, recommender = random.Random(0), learnt([], [{"poi_id": n} for n in range(20)])
    objects = [{}] * 20
    for edit in range(150):
        for place in rng.sample(range(20), 3):
            names = rng.sample(list(VALUES), rng.randrange(4))
            objects[place] = {name: rng.choice(VALUES[name]) for name in names}
            objects[place] |= {f"note {edit}": edit} if names else {}
            recommender.update_places([{"poi_id": place, "attributes": objects[place]}])
        attributes, numbers = numbered(recommender if edit % 50 else recommender.copy())
        assert list(map(attributes.of, numbers)) == objects
        for where in CONDITIONS:
            assert attributes.matching(where)[numbers].tolist() == [
                all(name in each and meets(each[name], where[name]) for name in where)
                for each in objects
            ]
        chains = [tuple(plain(each["chain"])) if "chain" in each else 0 for each in objects]
        values = attributes.values_of("chain")[numbers].tolist()
        assert len(set(chains)) == len(set(values)) == len(set(zip(chains, values, strict=True)))
        assert [value == 0 for value in values] == [chain == 0 for chain in chains]
    assert len(attributes) <= 22
    assert attributes._used < 250


def test_a_rare_shared_value_counts_for_more_than_a_common_one():
    objects = [
        {"wifi": True, "cuisine": "lao", "phone": "1"},
        {"wifi": True, "cuisine": "lao", "phone": "2"},
        {"cuisine": "lao"},
        {"price": 1},
        None,
        *[{"wifi": True}] * 30,
    ]
    recommender = learnt([], [{"poi_id": n, "attributes": each} for n, each in enumerate(objects)])
    attributes, numbers = numbered(recommender)
    itself, twin, lao, cheap, bare, wifi = attributes.similarity_to(numbers[0])[numbers[:6]]
    assert itself == pytest.approx(twin) == 1
    assert twin > lao > wifi > cheap == bare == 0
    assert not attributes.similarity_to(0).any()


@pytest.mark.parametrize(
    "attributes",
    [
        ["vegan"],
        {"nested": {"a": 1}},
        {"numbers": [1, 2]},
        {"": 1},
        {"n" * 65: 1},
        {"long": "x" * 513},
        {"many": ["x"] * 33},
        {"big": 2**64},
        {"odd": float("nan")},
        {"odd": float("inf")},
        {"half": "\ud800"},
        dict.fromkeys(map(str, range(65)), True),
    ],
)
def test_attributes_past_the_limits_are_refused(attributes):
    with pytest.raises(ValueError, match="attributes"):
        Place(poi_id="p", attributes=attributes)
