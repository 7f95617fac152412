from collections import Counter

import pytest

from tests.models.engine.support import DAY, HOUR
from tests.models.questions.support import (
    HERE,
    NOON,
    crowd,
    ids,
    kinds,
    km_between,
    place,
    reproducible,
    scattered,
)

EVENING = NOON + 8 * HOUR


@pytest.fixture(scope="module")
def with_new_bars():
    """Every other place has been tried by many."""
    old = scattered(["Café", "Bar", "Diner", "Pub", "Park"], each=24)
    new = scattered(["Bar"], each=50, seed=1, prefix="new ")
    return reproducible(old + new, crowd(old, users=150, each=25))


def new_bars_shown(recommender, **query):
    replies = [
        recommender.recommend(
            user_id=f"local{n % 150}", timestamp=EVENING + n // 150 * DAY, **query
        )
        for n in range(600)
    ]
    assert {len(reply.items) for reply in replies} == {10}
    return Counter(each for reply in replies for each in ids(reply) if each.startswith("new"))


@pytest.mark.parametrize(("query", "share"), [({}, 0.05), ({"explore": 0.2}, 0.2)])
def test_fifty_new_bars_get_their_share_between_them(with_new_bars, query, share):
    shown = new_bars_shown(with_new_bars, **query)
    assert shown.total() / 6000 == pytest.approx(share, rel=0.3)
    assert len(shown) >= 45
    assert max(shown.values()) < shown.total() / 8


def test_without_exploration_they_get_next_to_none(with_new_bars):
    assert new_bars_shown(with_new_bars, explore=0).total() < 60


def test_a_list_is_steady_through_the_day(with_new_bars):
    for user in range(20):
        query = {"user_id": f"local{user}", "explore": 0.3, "timestamp": EVENING}
        assert with_new_bars.recommend(**query) == with_new_bars.recommend(**query)


def test_a_new_bar_is_found_at_its_own_door(town):
    town.update_places([place("new", "Bar"), *scattered(["Bar"], each=50, prefix="new ")])
    assert "new" in ids(town.recommend(user_id="local1", **HERE, timestamp=EVENING, k=20))


def test_exploration_offers_nothing_far_shut_or_sensitive():
    old = scattered(["Café", "Park"], each=10)
    unfit = [place("far", "Café", 40), place("club", "Nightclub"), place("church", "Church")]
    recommender = reproducible([*old, *unfit, place("fit", "Café", 3)], crowd(old))
    reply = recommender.recommend(**HERE, timestamp=NOON, explore=1)
    assert [i.poi_id for i in reply.items if "yet to be discovered" in i.reasons] == ["fit"]


def test_a_catalogue_with_no_checkins_gives_near_varied_and_timely_lists(catalogue):
    recommender = reproducible(catalogue)
    for query in (HERE, {"city": "New York"}, {"user_id": "stranger"}):
        by_day, by_night = (
            recommender.recommend(**query, timestamp=NOON + hours * HOUR) for hours in (-1, 12)
        )
        assert len(by_day.items) == len(by_night.items) == 10
        assert len(set(kinds(by_day))) >= 4
        assert not {"Bar", "Pub", "Bank"} & set(kinds(by_day))
        assert not {"Art Museum", "Hardware Store", "Bookstore"} & set(kinds(by_night))
    near = recommender.recommend(**HERE, timestamp=NOON, explore=0).items
    assert max(km_between(vars(item), HERE) for item in near) < 1
