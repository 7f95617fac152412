"""Saving, loading and pickling a `Recommender`, and pickling the project's exceptions."""

import copy
import importlib
import inspect
import pickle
import re
from pathlib import Path

import pytest

from flaneur import InvalidCheckInsError, QueryError, Recommender
from flaneur.batch.generate import generate
from flaneur.models.errors import PicklableError
from flaneur.models.storage import saved_file
from flaneur.models.storage.stored_format import FormatError

ROOT = Path(__file__).parents[3]
NOW = 1_750_000_000
HERE = {"lat": 48.85, "lon": 2.35}
EVENTS = [
    *({"user_id": "regular", "poi_id": "cafe", "timestamp": NOW - n, **HERE} for n in range(700)),
    {"type": "like", "user_id": "fan", "poi_id": "cafe", "timestamp": NOW},
    {"type": "merge", "user_id": "phone", "into": "regular", "timestamp": NOW},
    {"type": "forget", "user_id": "leaver"},
]
LATER = [
    {"user_id": user, "poi_id": "cafe", "timestamp": NOW - late, **HERE}
    for user, late in [("regular", 699), ("phone", 900), ("leaver", 0), ("new", 0)]
]


@pytest.fixture(scope="module")
def original():
    recommender = Recommender(factors=8)
    recommender.update_places([{"poi_id": "cafe", "hours": "24/7", "attributes": {"price": 1}}])
    recommender.learn([*generate(2000).checkins(), *EVENTS])
    recommender.retrain()
    return recommender


def answers(recommender):
    users = [*sorted(recommender.records)[:30], "regular", "phone", "fan"]
    return recommender.status(), [recommender.recommend(user_id=u, timestamp=NOW) for u in users]


def saved_and_loaded(recommender, path):
    recommender.save(path)
    assert path.stat().st_mode & 0o077 == 0
    return Recommender.load(path)


@pytest.mark.parametrize(
    "duplicate",
    [saved_and_loaded, lambda r, _: pickle.loads(pickle.dumps(r)), lambda r, _: copy.deepcopy(r)],
    ids=["save", "pickle", "deepcopy"],
)
def test_a_duplicate_answers_the_same_and_learns_on_by_itself(original, duplicate, tmp_path):
    before, twin = answers(original), duplicate(original, tmp_path / "model")
    assert answers(twin) == before
    assert twin.engine.shared.settings == original.engine.shared.settings
    twin.learn(LATER)
    changes = {name: count - before[0][name] for name, count in twin.status().items()}
    assert (changes["duplicates"], changes["checkins"], changes["users"]) == (1, 2, 1)
    assert twin.inspect_user("leaver") is None
    assert answers(original) == before


def test_a_file_that_cannot_be_loaded_says_why(tmp_path):
    Recommender().save(path := tmp_path / "model")
    whole, data = path.read_bytes(), saved_file.read(path)
    for content, message in [(pickle.dumps(1), "not written by"), (whole[:-1], "cut short")]:
        path.write_bytes(content)
        with pytest.raises(FormatError, match=message):
            Recommender.load(path)
    saved_file.write(path, b"\x63" + data[1:])
    with pytest.raises(FormatError, match="format 99"):
        Recommender.load(path)
    assert [each.name for each in tmp_path.iterdir()] == ["model"]


def exceptions():
    for folder in ("app", "batch", "models", "store", "streams"):
        for file in sorted((ROOT / folder).rglob("*.py")):
            if re.search(r"^class \w+\(.*(Error|Exception)", file.read_text(), re.MULTILINE):
                steps = file.relative_to(ROOT).with_suffix("").parts[folder == "app" :]
                module = importlib.import_module(".".join(["flaneur", *steps]))
                for _, kind in inspect.getmembers(module, inspect.isclass):
                    if issubclass(kind, BaseException) and kind.__module__ == module.__name__:
                        yield kind


def test_every_exception_survives_pickling():
    kinds = set(exceptions())
    assert {QueryError, InvalidCheckInsError} < kinds
    for kind in kinds:
        if inspect.isfunction(kind.__init__):
            assert issubclass(kind, PicklableError), kind
        else:
            assert str(pickle.loads(pickle.dumps(kind("why")))) == "why"

    for fail in (lambda r: r.recommend(k=0), lambda r: r.learn([{}])):
        with pytest.raises(PicklableError) as raised:
            fail(Recommender())
        error, back = raised.value, pickle.loads(pickle.dumps(raised.value))
        assert (type(back), str(back), vars(back)) == (type(error), str(error), vars(error))
