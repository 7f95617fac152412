import re
from collections import Counter

from tests.models.engine.support import DAY, HOUR, MONDAY, at, learnt, shown, visit


def all_reasons(recommender, **query):
    lists = [shown(recommender, user_id=f"u{n}", k=10, **query) for n in range(40)]
    return [item.reasons for items in lists for item in items.values()]


def test_most_places_come_with_a_reason_and_reasons_vary(streamed):
    reasons = all_reasons(streamed)
    assert sum(map(bool, reasons)) > 0.9 * len(reasons)
    assert all(len(set(each)) == len(each) for each in reasons)
    assert len(Counter(reason.split()[0] for each in reasons for reason in each)) >= 5


def test_a_distance_is_given_only_from_a_position_in_the_query(city, streamed):
    def distances(**query):
        return [r for each in all_reasons(streamed, **query) for r in each if re.search(r"\d", r)]

    assert not distances(timestamp=MONDAY)
    assert distances(lat=city[0]["lat"], lon=city[0]["lon"])


def test_coverage_is_a_reason_only_when_it_is_asked_for(streamed):
    def adds(beta):
        return [r for each in all_reasons(streamed, beta=beta) for r in each if r[:4] == "adds"]

    assert adds(0.6)
    assert not adds(0)


def test_a_place_that_draws_a_crowd_today_is_popular_lately(streamed, city):
    where = {"lat": city[0]["lat"], "lon": city[0]["lon"]}
    streamed.learn(visit(f"fan{n}", "gig", 60 * n, **where) for n in range(30))
    items = shown(streamed, k=10, city="Paris", timestamp=MONDAY + HOUR)
    assert "popular lately" in items["gig"].reasons


def test_no_reason_rests_on_one_other_person():
    """A companion's visit lifts a place, but nothing says that anybody went there."""
    together = [
        visit(user, f"p{n}", n * DAY + delay, **at(north_km=n))
        for n in range(5)
        for user, delay in (("me", 0), ("friend", 30))
    ]
    others = [visit(f"x{n}", f"q{n}", n, **at(north_km=8 + n / 100)) for n in range(50)]
    secret = visit("friend", "secret", 9 * DAY, **at(north_km=9))
    recommender = learnt([*together, *others, secret])
    items = shown(recommender, user_id="me", k=5, timestamp=MONDAY + 9 * DAY + 120)
    assert items["secret"].reasons == []
