"""The catalogue, private places and `min_visitors`."""

import pytest

from flaneur import Place, Recommender
from tests.models.engine.support import at, learnt, shown, visit


def edit(recommender, **fields):
    """Edit place p, and return how it is shown."""
    recommender.update_places([{"poi_id": "p", **fields}])
    return shown(recommender).get("p")


def counted(recommender):
    rows = recommender.inspect_city("New York")["slots"].get("week", [])
    return {row["category"] for row in rows}


def test_a_place_is_shown_before_its_first_checkin_once_it_is_located():
    recommender = Recommender()
    assert edit(recommender, name="The Moth") is None
    assert recommender.status()["places"] == 1
    assert edit(recommender, **at()).name == "The Moth"
    assert edit(recommender, lat=None, lon=None) is None


def test_given_fields_replace_and_null_leaves_what_checkins_said():
    recommender = learnt([visit("a", "p", name="Old", category="Bar")])
    item = edit(recommender, name="New", category=["Gym", "Spa"], **at(north_km=1))
    assert (item.name, item.categories) == ("New", ["Gym", "Spa"])
    assert counted(recommender) == {"Gym", "Spa"}

    item = edit(recommender, category=None)
    assert (item.name, item.categories, item.lat) == ("New", ["Bar"], at(north_km=1)["lat"])
    assert counted(recommender) == {"Bar"}
    assert edit(recommender, lat=None, lon=None).lat == at()["lat"]


def test_the_catalogue_outranks_checkins_that_come_after_it():
    recommender = learnt([], [Place(poi_id="p", category="Gym", **at("Paris"))])
    recommender.learn([visit("a", "p", category="Bar", name="The Moth")])
    item = shown(recommender, city="Paris")["p"]
    assert (item.name, item.categories) == ("The Moth", ["Gym"])


def test_the_last_of_a_batchs_edits_wins():
    edits = [{"poi_id": "p", "name": name, **at()} for name in ("B", "C", "A")]
    assert shown(learnt([], edits))["p"].name == "A"


def test_one_invalid_place_stops_them_all():
    recommender = Recommender()
    with pytest.raises(ValueError, match="together"):
        recommender.update_places([{"poi_id": "p", **at()}, {"poi_id": "q", "lat": 1}])
    assert recommender.status()["places"] == 0


@pytest.mark.parametrize("undo", [False, None])
@pytest.mark.parametrize("flag", ["closed", "private"])
def test_closing_and_reopening_act_on_the_next_answer(flag, undo):
    recommender = learnt([visit("a", "p", category="Bar")])
    assert "p" in shown(recommender)
    assert edit(recommender, **{flag: True}) is None
    assert counted(recommender) == ({"Bar"} if flag == "closed" else set())
    recommender.learn([visit("b", "p")])
    assert edit(recommender, name="Still shut") is None
    assert edit(recommender, **{flag: undo})
    assert counted(recommender) == {"Bar"}


@pytest.mark.parametrize("model", ["blend", "mgm", "popular", "bpr", "bprlr1"])
@pytest.mark.parametrize("category", ["Home (private)", " HOME (Private)", ["Bar", "Home"]])
def test_a_home_is_never_shown_and_still_shapes_its_users_centres(category, model):
    nights = [visit("a", "home", n, category=category, **at(north_km=3)) for n in range(9)]
    recommender = learnt([*nights, visit("a", "park", 20, category="Park"), visit("b", "park")])
    for query in ({}, {"user_id": "a"}, {"user_id": "b"}, at(north_km=3)):
        assert set(shown(recommender, model=model, include_visited=True, **query)) == {"park"}
    assert shown(recommender, model=model, categories=["Home (private)", "Home", "Bar"]) == {}
    assert counted(recommender) == {"Park"}
    assert recommender.inspect_user("a")["fine_centres"][0]["checkins"] == 9


def test_the_private_categories_add_to_homes():
    checkins = [visit("a", name, category=name) for name in ("Home (private)", "Clinic")]
    checkins.append(visit("a", "plain"))
    recommender = learnt(checkins, private_categories=[" clinic", ""])
    assert set(shown(recommender)) == {"plain"}


def test_a_place_stops_being_private_when_it_is_recategorised():
    recommender = learnt([visit("a", "p", category="Home")])
    assert edit(recommender, private=False) is None
    assert edit(recommender, category="Museum")
    assert edit(recommender, category=None) is None


def test_min_visitors_counts_people_and_spares_the_catalogue():
    checkins = [visit("a", "p", n) for n in range(5)] + [visit("b", "p")]
    recommender = learnt(checkins, [{"poi_id": "listed", **at()}], min_visitors=3)
    assert set(shown(recommender)) == {"listed"}
    assert set(shown(recommender, user_id="a", include_visited=True)) == {"listed"}
    recommender.learn([visit("c", "p")])
    assert set(shown(recommender)) == {"listed", "p"}
    recommender.forget("b")
    assert set(shown(recommender)) == {"listed"}
    assert edit(recommender)
