from collections import Counter

import pytest

from flaneur import QueryError, Recommender
from flaneur.batch.generate import generate
from flaneur.models.messages.scenarios import parse_scenario

FEED = {
    "defaults": {"k": 4, "beta": 0.1, "categories": ["Bar"]},
    "variants": {"a": {"share": 0.2}, "b": {"share": 0.5, "beta": 0.6, "k": 2}},
}
USERS = [f"u{n}" for n in range(5000)]


@pytest.fixture(scope="module")
def recommender():
    recommender = Recommender()
    recommender.learn(generate(2000, users=40, places=300).checkins())
    recommender.set_scenario("feed", FEED)
    return recommender


def test_variants_take_their_shares_whatever_their_order_and_apart_from_other_scenarios():
    scenario = parse_scenario("feed", FEED)
    variants = [scenario.variant_of("feed", user) for user in USERS]
    shares = {name: count / len(USERS) for name, count in Counter(variants).items()}
    assert shares == pytest.approx({"a": 0.2, "b": 0.5, None: 0.3}, abs=0.02)

    reordered = parse_scenario("feed", {"variants": dict(reversed(FEED["variants"].items()))})
    assert [reordered.variant_of("feed", user) for user in USERS] == variants
    in_b = [user for user, variant in zip(USERS, variants, strict=True) if variant == "b"]
    again = [scenario.variant_of("search", user) for user in in_b]
    assert again.count("b") / len(in_b) == pytest.approx(0.5, abs=0.03)


def test_the_split_never_changes_since_experiments_outlast_releases():
    scenario = parse_scenario("feed", FEED)
    assert (
        "".join(scenario.variant_of("feed", user) or "-" for user in USERS[:20])
        == "abba-bbaa---bba---bb"
    )


def test_a_querys_fields_win_over_its_variants_which_win_over_the_defaults(recommender):
    expected = {"a": (4, 0.1), "b": (2, 0.6), None: (4, 0.1)}
    replies = {}
    for user in USERS[:20]:
        reply = recommender.recommend(user_id=user, scenario="feed", timestamp=1_700_000_000)
        k, beta = expected[reply.variant]
        plain = recommender.recommend(
            user_id=user, k=k, beta=beta, categories=["Bar"], timestamp=1_700_000_000
        )
        assert (reply.scenario, reply.beta, reply.items) == ("feed", beta, plain.items)
        assert len(reply.items) == k and (plain.scenario, plain.variant) == (None, None)
        replies[reply.variant] = reply
    assert replies.keys() == expected.keys()

    # These are also the values that a query has when nothing sets them.
    own = {"k": 10, "beta": 0.3, "categories": None}
    reply = recommender.recommend(user_id=replies["b"].user_id, scenario="feed", **own)
    assert (reply.variant, reply.beta, len(reply.items)) == ("b", 0.3, 10)
    assert len({item.categories[0] for item in reply.items}) > 1


def test_scenarios_are_saved_and_can_be_removed(recommender, tmp_path):
    recommender.save(tmp_path / "saved")
    loaded = Recommender.load(tmp_path / "saved")
    assert loaded.scenarios == recommender.scenarios == {"feed": FEED}
    loaded.remove_scenario("feed")
    with pytest.raises(QueryError, match="none is called 'feed'"):
        loaded.recommend(scenario="feed")


def test_a_scenarios_radius_needs_the_querys_position():
    recommender = Recommender()
    recommender.set_scenario("near", {"defaults": {"radius_km": 1}})
    assert recommender.recommend(scenario="near", lat=1, lon=2).variant is None
    with pytest.raises(QueryError, match="with scenario 'near', radius_km needs"):
        recommender.recommend(scenario="near")


@pytest.mark.parametrize(
    ("name", "scenario", "words"),
    [
        ("", {}, "name"),
        ("x" * 65, {}, "name"),
        ("s", [], "dictionary"),
        ("s", {"k": 3}, "k: Extra"),
        ("s", {"defaults": {"catgories": []}}, "defaults: catgories"),
        ("s", {"defaults": {"user_id": "u"}}, "belongs in each query"),
        ("s", {"variants": {"a": {"k": 3}}}, "share"),
        ("s", {"variants": {"a": {"share": 1, "k": 0}}}, "variants.a: k"),
        ("s", {"variants": {"a": {"share": 0.6}, "b": {"share": 0.6}}}, "more than 1"),
    ],
)
def test_a_bad_scenario_is_refused_when_it_is_set(name, scenario, words):
    with pytest.raises(ValueError, match=words):
        Recommender().set_scenario(name, scenario)
