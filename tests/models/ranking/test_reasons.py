import re
from collections import Counter

import pytest

from tests.models.engine.support import DAY, HOUR, MONDAY, shown, visit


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


def test_popular_is_said_of_few_places(streamed):
    reasons = all_reasons(streamed)
    assert sum("popular here" in each for each in reasons) < len(reasons) / 3


@pytest.mark.parametrize("category", ["Gay Bar", "Hospital", "Strip Club", "Church", "Office"])
@pytest.mark.parametrize("query", [{}, {"intent": "checkin", "beta": 0.8}, {"model": "bpr"}])
def test_no_reason_names_a_sensitive_category_or_an_errand(streamed, city, category, query):
    where = {"lat": city[0]["lat"], "lon": city[0]["lon"], "category": category}
    streamed.learn(
        visit(f"u{user}", f"s{place}", -place * DAY - user * HOUR, **where)
        for user in range(30)
        for place in range(6 + user)
    )
    items = shown(streamed, user_id="u0", k=10, categories=[category], **query)
    said = " ".join(reason for item in items.values() for reason in item.reasons)
    assert len(items) == 10
    assert category not in said
    if category != "Office":
        assert not re.search("like you|you have been", said)
