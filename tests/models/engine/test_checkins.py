"""What a check-in means, and how the engine takes it in."""

from itertools import permutations
from types import MappingProxyType

import pytest

from flaneur import CheckIn, InvalidCheckInsError, Recommender
from flaneur.models.events.intake import arrange
from flaneur.models.storage import codec
from tests.models.engine.support import DAY, MONDAY, at, learnt, shown, unlocated, visit


def test_an_integer_is_the_same_id_as_its_digits():
    recommender = learnt([visit(470, 9), visit("470", "9"), visit("0470", "9")])
    status = recommender.status()
    assert (status["users"], status["places"], status["duplicates"]) == (2, 1, 1)
    assert recommender.recommend(user_id=470).personalized


def test_ids_and_names_are_any_text():
    odd = ["a b", " a b", "A B", "東京🗼", "\x00", 'x"\x1f\n']
    recommender = learnt(
        visit(text, text, name="Zoë's 🍜", **at(north_km=n)) for n, text in enumerate(odd)
    )
    assert {(place, item.name) for place, item in shown(recommender).items()} == {
        (text, "Zoë's 🍜") for text in odd
    }


def test_a_repeat_changes_nothing_even_if_its_other_fields_differ():
    recommender = learnt([visit("a", "p")])
    before = codec.encode(recommender.engine.save()), recommender.records.copy()
    recommender.learn([visit("a", "p", 0.5, category="Bar", name="Other", **at("Paris"))])
    assert (codec.encode(recommender.engine.save()), recommender.records) == before
    assert recommender.status()["duplicates"] == 1


@pytest.mark.parametrize("timestamp", ["2024-03-04 12:00:00-05", "20240304T170000Z"])
def test_the_short_spellings_of_iso_8601_are_the_same_instant(timestamp):
    recommender = learnt([visit("a", "p"), visit("a", "p", timestamp=timestamp)])
    assert recommender.status()["duplicates"] == 1


def test_another_user_place_or_second_is_another_checkin():
    checkins = [visit("a", "p"), visit("b", "p"), visit("a", "q"), visit("a", "p", 1)]
    assert learnt(checkins).status()["checkins"] == 4


def test_case_and_outer_spaces_make_no_new_category():
    spellings = ["Bar", " Bar ", "BAR", ["bar", "Bar", " "]]
    recommender = learnt(visit("a", n, category=each) for n, each in enumerate(spellings))
    [row] = recommender.inspect_city("New York")["slots"]["week"]
    assert (row["category"], row["checkins"], row["places"]) == ("Bar", 4, 4)
    assert all(item.categories == ["Bar"] for item in shown(recommender).values())


@pytest.mark.parametrize("category", [None, "", "  ", [], [""]])
def test_a_blank_category_is_none(category):
    checkins = [visit(user, "p", category=category) for user in "abc"]
    assert shown(learnt(checkins))["p"].categories == []


@pytest.mark.parametrize("size", [1, 4])
def test_each_field_comes_from_the_visitors_who_give_it(size):
    checkins = [
        unlocated("a", "p", 0, name=" "),
        unlocated("b", "p", 1, category=["Pub", "Bar"]),
        visit("c", "p", 2, category=["Pub", "Bar"], **at(north_km=1)),
        unlocated("d", "p", 3, category="Park", name="The Moth"),
    ]
    for order in permutations(checkins):
        recommender = Recommender()
        for start in range(0, 4, size):
            recommender.learn(order[start : start + size])
        item = shown(recommender)["p"]
        assert (item.name, item.categories) == ("The Moth", ["Pub", "Bar"])
        assert item.lat == at(north_km=1)["lat"]


def test_a_visit_counts_before_its_place_is_located_but_the_place_is_not_shown():
    recommender = learnt([unlocated("a", "p", category="Bar")])
    assert recommender.status()["checkins"] == 1
    assert shown(recommender) == {}
    assert recommender.inspect_user("a")["centres"] == []

    recommender.learn([visit("b", "p", DAY)])
    assert set(shown(recommender)) == {"p"}
    assert recommender.inspect_city("New York")["slots"]["week"][0]["checkins"] == 2
    assert recommender.inspect_user("a")["centres"][0]["lat"] == pytest.approx(at()["lat"])


def test_slots_follow_the_places_clock_and_not_the_timestamps_offset():
    stamps = ["2024-03-09T22:30:00Z", "2024-03-11T07:30:00+09:00"]  # either side of summer time
    recommender = learnt(visit("a", "p", timestamp=stamp, category="Bar") for stamp in stamps)
    slots = set(recommender.inspect_city("New York")["slots"])
    assert slots == {"week", "Saturday", "Saturday afternoon", "Sunday", "Sunday evening"}
    latest = recommender.inspect_user("a")["visits"][0]
    assert latest["timestamp"] == "2024-03-10T18:30:00-04:00"


def test_learn_takes_objects_and_mappings_and_raises_for_the_rest_at_the_end():
    recommender = Recommender()
    good = [CheckIn(**visit("a", "p")), MappingProxyType(visit("b", "p")), visit("c", "p")]
    with pytest.raises(InvalidCheckInsError, match=r"check-in 1: lat.*2 more") as caught:
        recommender.learn([good[0], visit("x", "q", lat=91), good[1], "text", {}, good[2]])
    assert [refusal.index for refusal in caught.value.refusals] == [1, 3, 4]
    assert set(recommender.records) == {"a", "b", "c"}
    with pytest.raises(TypeError, match="list"):
        recommender.learn(visit("a", "p"))


def test_planning_alters_nothing_and_can_be_redone(history):
    recommender = learnt(history[:2000])
    engine = recommender.engine
    [(work, _)], _ = arrange(history[2000:], [1000 * MONDAY] * 1000)
    records, archives = recommender.records, {u: bytes(a) for u, a in recommender.archives.items()}
    declared = engine.plan(work, records, archives, 7).entry
    assert declared.poi_ids
    engine.apply(declared)

    before = codec.encode(engine.save())
    first, second = (engine.plan(work, records, archives, 7) for _ in range(2))
    assert codec.encode(engine.save()) == before
    assert first.records == second.records
    assert {record[:8] for record in first.records.values()} == {(7).to_bytes(8, "little")}

    encoded = codec.encode_entry(first.entry)
    engine.apply(first.entry)
    assert codec.encode_entry(first.entry) == encoded == codec.encode_entry(second.entry)


def test_a_place_that_was_only_declared_is_not_counted():
    engine = Recommender().engine
    [(work, _)], _ = arrange([visit("a", "p")], [1000 * MONDAY])
    engine.apply(engine.plan(work, {}, {}, 0).entry)
    assert engine.place_count == 0


def test_a_light_users_record_is_small():
    recommender = learnt(visit("a", n, n, **at(north_km=n)) for n in range(10))
    assert len(recommender.records["a"]) <= 314  # with its header, a 320-byte string in Redis


def test_a_category_is_shown_as_most_places_spell_it():
    recommender = Recommender()
    for place, (spelling, usual) in enumerate([("bar", "bar"), ("Bar", "Bar"), ("bar", "bar")]):
        recommender.learn([visit("a", place, category=spelling)])
        reply = recommender.recommend()
        assert {item.categories[0] for item in reply.items} == {usual}
    recommender.update_places({"poi_id": place, "category": "BAR"} for place in (0, 2))
    assert shown(recommender)["1"].categories == ["BAR"]


def test_changing_a_reply_does_not_change_the_next():
    recommender = learnt([visit("a", "p", category="Bar")])
    shown(recommender)["p"].categories.clear()
    assert shown(recommender)["p"].categories == ["Bar"]
