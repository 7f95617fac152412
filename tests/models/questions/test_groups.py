import pytest

from tests.models.engine.support import DAY, HOUR
from tests.models.questions.support import HERE, NOON, ask, checkin, ids, kinds, tour_of


def fan(user_id, kind, first=0, **when):
    return tour_of(user_id, [f"{kind} {n}" for n in range(first, first + 8)], **when)


def test_a_group_gets_what_suits_all_before_what_suits_one(town):
    town.learn(fan("ann", "Bookstore") + fan("ann", "Sushi Restaurant", ending=NOON - 9 * DAY))
    town.learn(fan("bob", "Bookstore") + fan("bob", "Gym", ending=NOON - 9 * DAY))
    reply, strangers = (ask(town, user_ids=u, **HERE) for u in (["ann", "bob"], ["x", "y"]))
    assert (reply.personalized, strangers.personalized) == (True, False)
    listed = kinds(reply)
    assert listed.count("Bookstore") >= kinds(strangers).count("Bookstore") + 2
    assert listed.count("Bookstore") > max(listed.count("Gym"), listed.count("Sushi Restaurant"))


@pytest.mark.parametrize(
    "where", [HERE, {"city": "New York"}, {"bbox": [-74.1, 40.6, -73.9, 40.8]}]
)
def test_a_groups_list_depends_only_on_tastes_that_are_not_sensitive(town, where):
    """Both have been to eight cafés, but not the same ones, nor at the same times."""
    town.learn(fan("ann", "Café") + fan("eve", "Café", first=20, ending=NOON - 40 * DAY))
    town.learn(fan("eve", "Church") + fan("eve", "Bank") + fan("devout", "Church"))
    town.learn([checkin("eve", "Café 20", NOON - n * HOUR) for n in range(1, 9)])
    opinion = {"user_id": "eve", "timestamp": NOON - HOUR}
    town.learn([opinion | {"type": "shown", "poi_ids": ids(ask(town, **where))}])
    groups = (["ann", "local1"], ["local1", "eve"], ["ann", "devout", "local1", "nobody", "ann"])
    lists = [ask(town, user_ids=each, **where, k=40, explore=0.2) for each in groups]
    plans = [town.plan(user_ids=each, **where, start=NOON) for each in groups]
    assert lists[1:] == lists[:-1]
    assert plans[1:] == plans[:-1]


def test_a_groups_list_does_not_leave_out_or_explain_a_members_visits(town):
    town.learn(fan("ann", "Café"))
    reply = ask(town, user_ids=["ann"], **HERE, categories=["Café"], k=50, explain=["Café 0"])
    assert len(reply.items) == 50
    assert reply.explanations[0].listed
    assert not [words for item in reply.items for words in item.reasons if "you" in words]
