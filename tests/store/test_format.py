import pytest

from flaneur.models.events.intake import read_places
from flaneur.models.messages.queries import Query
from flaneur.store.errors import DeploymentError
from flaneur.store.head import FORMAT
from flaneur.store.model_versions import previous_model
from flaneur.store.replica import Replica
from tests.store.format_fixture import ERASED, FOLDER, IN_JOURNAL, IN_SNAPSHOT, load
from tests.support.exact import assert_holds_exactly
from tests.support.writing import checkin, new_writer, write


@pytest.mark.parametrize("version", [1])
def test_a_namespace_from_any_release_opens_answers_and_learns(settings, store, version):
    load(store, FOLDER / f"{version}.json.xz")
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
