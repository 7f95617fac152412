"""Events of every type through Redis, with several writers at once."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from flaneur import Place, read_checkins
from flaneur.batch.export import export
from flaneur.models.events.changes import Edits
from flaneur.store import writer as writing
from flaneur.store.head import Cursor
from flaneur.store.model_versions import stored_visits
from flaneur.store.replica import Replica
from flaneur.store.writer import FencedError, Move
from tests.models.engine.streams import catalogue, event, merge, mixed_stream, undo
from tests.support.exact import assert_holds_exactly, batch_state, stored_state
from tests.support.writing import checkin, compact_and_trim, forget, new_writer, write

SAME_AS = Edits([Place(poi_id="twin", same_as="cafe")])


def test_racing_writers_of_every_type_of_event_match_a_batch(settings, store, writer):
    stream, places = mixed_stream(1, 1500, users=8, moments=100, merges=7), catalogue(8)
    writer.write(Edits([Place(**each) for each in places]))
    sent = random.Random(1).sample(stream * 2, 2 * len(stream))

    def work(share):
        racer = new_writer(store)
        for start in range(0, len(share), 60):
            write(racer, share[start : start + 60])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [sent[i::3] for i in range(3)]))
    assert_holds_exactly(settings, stream, places)
    assert store.head().checkins == len(stored_visits(Replica(store)))


def test_a_merged_id_reads_as_its_target_until_both_are_erased(store, writer):
    write(writer, [checkin("ann", at=1_700_000_000 + n) for n in range(200)])
    write(writer, [merge("ann", "bob"), event("like", "ann", "park")])
    replica = Replica(store)
    assert replica.describe_user("ann")["checkins"] == 200
    assert {each["user_id"] for each in replica.history("ann")[:200]} == {"bob"}
    assert replica.history("bob")[-1]["type"] == "like"
    write(writer, [forget("ann")])
    assert replica.history("ann") is replica.history("bob") is None
    with store.connection() as client:
        assert not client.exists(*map(store.key, ["users", "archive:ann", "archive:bob"]))


def test_impressions_stay_out_of_the_journal_and_are_tallied_with_their_commit(store, writer):
    lists = [event("shown", "ann", None, n, poi_ids=["secret"]) for n in range(3)]
    moves = [Move(("topic", 0), None, Cursor("id", 3))]
    write(writer, lists, moves)
    with pytest.raises(FencedError):
        write(writer, [event("shown", "bob", poi_ids=["secret"])], moves)
    with store.connection() as client:
        assert [fields[b"body"] for _, fields in client.xrange(store.key("journal"))] == [b""]
        assert client.hget(store.key("tallies"), '["lists",[null,null],null,"lists"]') == b"3"


@pytest.mark.parametrize("interrupted", [False, True])
def test_same_as_moves_every_users_visits(monkeypatch, settings, store, writer, interrupted):
    checkins = [checkin(f"u{n}", "twin") for n in range(1200)] + [checkin("u0", "cafe")]
    write(writer, checkins)
    with monkeypatch.context() as patch:
        patch.setattr(writing, "_REPAIR_SECONDS", 0 if interrupted else 600)
        writer.write(SAME_AS, [Move(("places", 0), None, Cursor("id", 1))])
    assert store.cursors() == {("places", 0): ("id", 1)}
    if interrupted:
        compact_and_trim(writer.replica)
        monkeypatch.setattr(writing, "_REPAIR_SECONDS", 600)
        new_writer(store).repair()
    right = [each | {"poi_id": "cafe"} for each in checkins]
    assert stored_state(settings) == batch_state(right, SAME_AS.places)
    assert store.head().checkins == 1200


def test_an_imported_marker_erases_its_user_and_is_cleared_from_the_journal(store, writer):
    write(writer, [checkin("ann"), checkin("bob")])
    markers = type(writer.replica.engine.shared.markers)(b"another key: 16.")
    markers.add([markers.marker("ann", 1_700_000_000, 0)])
    write(writer, list(markers.export()))
    assert (store.has_user("ann"), store.has_user("bob")) == (False, True)
    assert store.head().erasure_pending


def merging_midway(writer, users):
    """A progress callback that merges users in pairs, and undoes a visit, after the first page."""
    events = [merge(f"u{n}", f"u{n + 1}") for n in range(0, users, 2)] + [undo(checkin("u1", "p1"))]
    unsent = [events]
    return lambda _: unsent and write(writer, unsent.pop())


def test_a_scan_for_a_retrain_follows_corrections_made_while_it_runs(store, writer):
    write(writer, [checkin(f"u{n}", f"p{n}") for n in range(1200)])
    scanned = stored_visits(Replica(store), merging_midway(writer, 1200))
    assert sorted(scanned.tolist()) == sorted(stored_visits(Replica(store)).tolist())
    assert len(scanned) == 1199


def test_an_export_loses_nothing_to_a_merge_made_while_it_runs(store, writer, tmp_path):
    write(writer, [checkin(f"u{n}", f"p{n}") for n in range(1200)])
    export(store, tmp_path / "export", merging_midway(writer, 1200))
    places = {each.poi_id for each in read_checkins(tmp_path / "export/checkins.csv")}
    assert places | {"p1"} == {f"p{n}" for n in range(1200)}
