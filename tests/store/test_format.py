"""What the earlier release stored opens whole. `1.expected.json` is how that release read it."""

import json

import numpy as np
import pytest

from flaneur.models.events.intake import read_places
from flaneur.models.features.families import CONTEXT_NAMES
from flaneur.models.messages.queries import Query
from flaneur.models.ranking.ranker import TASKS, UNITS
from flaneur.store.errors import DeploymentError
from flaneur.store.head import FORMAT
from flaneur.store.model_versions import previous_model
from flaneur.store.replica import Replica
from tests.models.engine.streams import event, merge, undo
from tests.store.format_fixture import ERASED, FOLDER, IN_JOURNAL, IN_SNAPSHOT, load
from tests.support.exact import assert_holds_exactly
from tests.support.writing import checkin, compact_and_trim, dump, new_writer, write

FORMAT_1 = FOLDER / "1.json.xz"
EXPECTED = json.loads((FOLDER / "1.expected.json").read_text())


def digest(values):
    """One number that changes if any value does, or their order."""
    return float(np.ravel(values) @ np.linspace(1, 2, np.size(values)))


def assert_model_is(engine, expected):
    factors, numbers = engine.shared.factors, engine.shared.places.fields.numbers
    found = {p: digest([*factors.vectors[n], factors.bias[n]]) for p, n in numbers.items()}
    assert found == pytest.approx(expected["factors"], abs=1e-4)
    assert engine.trained_model.version == expected["version"]
    for task, signals in TASKS.items():
        ranker = getattr(engine.trained_model, task)
        # The constant's weights take in those of the signals that were dropped.
        for part, names, rows in (
            ("hidden", signals, ranker.hidden),
            ("gate", CONTEXT_NAMES[1:], ranker.gate[1:]),
            ("mixer", CONTEXT_NAMES[1:], ranker.mixer[1:, -2 * UNITS :]),
        ):
            stored = EXPECTED["weights"][task][part]
            assert all(
                name in ("one", "burst_mass") or "companions" in name
                for name in stored.keys() - names
            )
            found = dict(zip(names, map(digest, rows), strict=False))
            assert found == pytest.approx({name: stored.get(name, 0) for name in names}, abs=1e-4)


def test_format_1_is_read_with_its_weights_factors_and_counts_and_left_as_it_is(settings, store):
    load(store, FORMAT_1)
    before, engine = dump(store), Replica(store).engine
    places = engine.shared.places
    counts = places.rows[["checkins", "visitors"]].tolist()
    assert {p: list(counts[n]) for p, n in places.fields.numbers.items()} == EXPECTED["counts"]
    week = engine.describe_city("Paris")["slots"]["week"]
    assert {row["category"]: row["places"] for row in week} == EXPECTED["week"]
    assert_holds_exactly(settings, IN_SNAPSHOT + IN_JOURNAL)
    assert_model_is(engine, EXPECTED["live"])
    engine.adopt(previous_model(store))
    assert_model_is(engine, EXPECTED["previous"])
    assert dump(store) == before


@pytest.mark.parametrize(
    "first", [lambda each: write(each, [checkin()]), lambda each: compact_and_trim(each.replica)]
)
def test_the_first_write_starts_a_lineage_in_which_earlier_workers_are_refused(store, first):
    load(store, FORMAT_1)
    before, writer = store.head(), new_writer(store)
    first(writer)
    upgraded = store.head()
    assert (before.format, upgraded.format) == (1, FORMAT)
    assert upgraded.lineage != before.lineage
    write(writer, [checkin("another")])
    assert store.head().lineage == upgraded.lineage


def test_a_heavy_user_from_format_1_can_be_corrected(settings, store):
    load(store, FORMAT_1)
    events = [undo(IN_SNAPSHOT[7]), merge("heavy", "light"), event("like", "late", "p1")]
    write(new_writer(store), events)
    assert_holds_exactly(settings, IN_SNAPSHOT + IN_JOURNAL + events)


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.json.xz")), ids=lambda file: file.name)
def test_a_namespace_from_any_release_opens_answers_and_learns(settings, store, file):
    load(store, file)
    writer, more = new_writer(store), [checkin("heavy", "p0", category="c0")]
    write(writer, IN_SNAPSHOT + ERASED + more)
    assert store.head().duplicates == len(IN_SNAPSHOT)
    assert store.cursors() == {("topic", 0): ("id", 9)}
    assert_holds_exactly(settings, IN_SNAPSHOT + IN_JOURNAL + more)

    # Their categories are not known to be public, and they have few visitors.
    listed = [b'{"poi_id": "%b"}' % poi_id for poi_id in (b"p3", b"p4", b"p5", b"new")]
    writer.write(read_places(listed)[0][0][0], [])
    engine, [record] = writer.replica.engine, writer.replica.read(["light"]).records
    for model_version in (1, 0):
        answer = engine.answer(Query(user_id="light"), {"light": record}, 1_800_000_000)
        assert answer.personalized and answer.model_version == model_version
        assert {item.poi_id for item in answer.items} == {"p3", "p4", "p5", "p6", "new"}
        assert "Named" in [item.name for item in answer.items]
        engine.adopt(previous_model(store))


def test_a_namespace_from_a_later_release_is_refused(store):
    store.open()
    with store.connection() as client:
        client.hset(store.key("head"), "format", FORMAT + 1)
    with pytest.raises(DeploymentError, match=f"format {FORMAT + 1}"):
        Replica(store)
