from flaneur.models.events.intake import read_places
from tests.support.writing import checkin, new_writer, write


def test_the_head_counts_private_places_and_unparsed_hours_and_no_deleted_place(store):
    writer = new_writer(store)
    write(writer, [checkin(place=name, category=name) for name in ("Home", "Bar", "Pub")])
    [(edits, _)], _ = read_places([b'{"poi_id": "Bar", "hours": "late"}', None], [None, b"Pub"])
    writer.write(edits, [])
    writer.replica.note_places()
    head = store.head()
    assert (head.places, head.private_places, head.unparsed_hours) == (2, 1, 1)
