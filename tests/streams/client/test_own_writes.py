import inspect

import pytest

from flaneur import AsyncClient, CheckIn, Client, Place, Query
from flaneur.streams.client import own_writes
from flaneur.streams.client.own_writes import OwnWrites
from flaneur.streams.client.records import event_record

WHEN = 1_700_000_000


def send(written, position, **event):
    record = event_record({"poi_id": "p", "timestamp": WHEN} | event)
    written.add("checkins", [record], [position], written.latest("checkins"))


def test_an_answer_waits_for_every_member_and_every_id_merged_into_one():
    written = OwnWrites(by_user=True)
    send(written, (0, 5), user_id="guest", type="merge", into="ann")
    send(written, (0, 6), user_id="guest", type="like")
    send(written, (1, 2), user_id="ann")
    send(written, (2, 9), user_id="bob")
    assert written.unseen(["ann"]) == written.unseen(["guest"]) == {0: 6, 1: 2}
    waited = written.unseen(["ann", "bob"])
    assert waited == {0: 6, 1: 2, 2: 9}

    send(written, (2, 10), user_id="bob")
    written.seen(["ann", "bob"], waited)
    assert (written.unseen(["ann"]), written.unseen(["bob"])) == ({}, {2: 10})


def test_memory_is_bounded_and_a_cycle_of_merges_ends(monkeypatch):
    monkeypatch.setattr(own_writes, "REMEMBERED_USERS", 2)
    written = OwnWrites(by_user=True)
    send(written, (0, 0), user_id="old")
    send(written, (0, 1), user_id="a", type="merge", into="b")
    send(written, (1, 1), user_id="b", type="merge", into="a")
    assert (written.unseen(["old"]), written.unseen(["a"])) == ({}, {0: 1, 1: 1})


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize(
    ("method", "model"), [("check_in", CheckIn), ("update_place", Place), ("recommend", Query)]
)
def test_signatures_list_the_fields_of_the_messages(client, method, model):
    assert model.model_fields.keys() <= inspect.signature(getattr(client, method)).parameters.keys()
