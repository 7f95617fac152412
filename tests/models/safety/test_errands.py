"""Errands, the category tree in lists, and how far a list reaches."""

from collections import Counter

from tests.models.engine.support import DAY, at, learnt, shown, visit

KINDS = ["Office", "Train Station", "Bank", "Pizza Place", "Hotel", "Pub"]


def one_of_each():
    return learnt(visit(f"u{n}", kind, category=kind) for kind in KINDS for n in range(3))


def test_default_lists_hold_no_errands(recommender, regulars):
    lists = [shown(recommender, user_id=user, k=10) for user in regulars]
    found = Counter(item.categories[0] for items in lists for item in items.values())
    assert found.total() == 10 * len(regulars)
    assert not found.keys() & {"Office", "Metro Station", "Home (private)"}


def test_an_errand_comes_back_when_it_is_named_or_the_user_is_checking_in():
    recommender = one_of_each()
    assert set(shown(recommender)) == {"Pizza Place", "Hotel", "Pub"}
    assert set(shown(recommender, categories=["Bank", "Food"])) == {"Bank", "Pizza Place"}
    assert set(shown(recommender, intent="checkin")) == set(KINDS)
    assert set(shown(recommender, exclude_categories=["Food", "Bar"])) == {"Hotel"}


def test_errands_still_shape_their_users_centres():
    commute = [visit("me", "desk", n * DAY, category="Office", **at(north_km=5)) for n in range(9)]
    centre = learnt([*commute, visit("me", "park")]).inspect_user("me")["fine_centres"][0]
    assert centre["checkins"] == 9


def test_bar_pub_and_sports_bar_are_one_flavour():
    drinks = [(kind, 12) for kind in ("Bar", "Pub", "Sports Bar")]
    recommender = learnt(
        visit(f"u{n}", kind, category=kind)
        for kind, users in [*drinks, ("Plaza", 8)]
        for n in range(users)
    )
    assert "Plaza" in shown(recommender, k=2, beta=0, variety=0.95)
    assert "Plaza" not in shown(recommender, k=2, beta=0, variety=0, timestamp="2024-03-05T22:00")


def test_hundreds_of_categories_do_not_share_tastes():
    places = [{"poi_id": f"p{n}", "category": f"kind {n}", **at()} for n in range(1100)]
    recommender = learnt([], [*places, {"poi_id": "same", "category": "kind 700", **at()}])
    recommender.learn([visit("me", "p700", category=None)])
    shown(
        recommender,
        user_id="me",
        poi_ids=["same", *(f"p{n}" for n in range(100, 1100) if n != 700)],
    )
    pipeline = recommender.engine.answerer.pipeline
    liked = pipeline.places[pipeline.values("tried") > 0]
    assert [recommender.engine.shared.places.fields.poi_ids[place] for place in liked] == ["same"]


def test_a_town_or_a_borough_is_a_hard_limit():
    spots = {"Hoboken": (40.744, -74.03), "Brooklyn": (40.68, -73.96), "Manhattan": (40.76, -73.98)}
    recommender = learnt(visit("a", name, lat=lat, lon=lon) for name, (lat, lon) in spots.items())
    for name in spots:
        assert set(shown(recommender, city=name)) == {name}
    assert set(shown(recommender, city="New York")) == set(spots)


def test_two_ids_with_one_name_and_position_do_not_share_a_list():
    twins = [
        visit("a", f"twin{n}", name=name) for n, name in enumerate(["Joe's", "JOE'S", "joe's"])
    ]
    others = [
        visit("a", "branch", name="Joe's", **at(north_km=1)),
        visit("a", "x"),
        visit("a", "y"),
    ]
    items = shown(learnt(twins + others))
    assert sorted(poi_id[:4] for poi_id in items) == ["bran", "twin", "x", "y"]
