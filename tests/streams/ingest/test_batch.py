from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur.models.events.intake import Refusal
from flaneur.store.head import Cursor
from flaneur.streams.ingest.batch import Batch
from flaneur.streams.ingest.repairs import diagnose
from flaneur.streams.kafka.driver import Part
from flaneur.streams.kafka.topics import Extent


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(10, 19)), min_size=1, max_size=4), st.data())
def test_each_commit_moves_the_cursors_past_exactly_its_own_records(offsets, data):
    parts = [
        Part(
            ("t", n), 10, 20, [SimpleNamespace(offset=o, value=b"", timestamp=0) for o in sorted(s)]
        )
        for n, s in enumerate(offsets)
    ]
    batch = Batch(parts, {})
    total = len(batch.records)
    ends = sorted(data.draw(st.sets(st.integers(0, total))) - {0} | {total})
    refusals = [Refusal(index, "invalid", "") for index in range(total)]

    cursors = {part.partition: 10 for part in parts}
    for commit in batch.commits([(None, end) for end in ends], refusals):
        passed = set()
        for at, old, new in commit.moves:
            assert cursors[at] == old.offset < new.offset
            cursors[at] = new.offset
            passed |= {(at, o) for o in offsets[at[1]] if old.offset <= o < new.offset}
        sources = [batch.source(refusal.index) for refusal in commit.refusals]
        assert passed == {(at, record.offset) for at, record in sources}
    assert set(cursors.values()) == {20}


@pytest.mark.parametrize(
    ("cursor", "counters"),
    [
        (Cursor("id", 5), None),
        (Cursor("id", 9), None),
        (None, {"lost": 5}),
        (Cursor("id", 3), {"lost": 2}),
        (Cursor("id", 10), {"resets": 1}),
        (Cursor("old", 7), {"resets": 1, "lost": 5}),
    ],
)
def test_a_cursor_outside_the_log_goes_to_its_start_and_is_reported(cursor, counters):
    repair = diagnose(cursor, Extent("id", 5, 9))
    assert (repair and repair.counters) == counters
    assert repair is None or (repair.cursor == ("id", 5) and repair.report)
