"""What the report makes of a few events whose results are known."""

import json

import pytest

from flaneur import Recommender
from flaneur.commands.operations.report import as_text
from flaneur.models.events.attribution import MOST_SAMPLES
from flaneur.models.measuring.tallies import MOST_VARIANTS, Tallies
from flaneur.models.messages.report import KEPT_DAYS, Report
from flaneur.models.recommender import InvalidCheckInsError
from tests.models.engine.streams import event
from tests.models.engine.support import DAY, learnt, visit


def shown(user, day=0, variant="new", scenario="home"):
    return event("shown", user, None, day * DAY, poi_ids=["p"], scenario=scenario, variant=variant)


def pruned(recommender):
    for name in Tallies(recommender.store.tallies).outdated():
        del recommender.store.tallies[name]
    return recommender


def test_rates_by_variant_and_day_and_their_differences_from_the_control():
    events = [shown("ann"), shown("ann", 2), shown("bob"), shown("cy", 0, "control")]
    events += [shown("di", 0, "also"), shown("ed", 0, None), shown("ed", 0, None, None)]
    events += [event("click", "ann", "p", 60), visit("ann", "p", 3 * DAY)]
    home, unlabelled = learnt(events).report()["scenarios"]
    assert [each["variant"] for each in home["variants"]] == ["also", "control", "new", None]
    new = home["variants"][2]
    assert (new["users"], new["lists"]) == (2, 3)
    assert [new[each]["rate"] for each in ("click", "save", "visit")] == [1 / 3, 0, 2 / 3]
    days = [(day["day"], day["users"], day["visit"]["rate"]) for day in new["days"]]
    assert days == [("2024-03-04", 2, 0.5), ("2024-03-06", 1, 1)]

    also, difference = home["differences"]
    assert (also["variant"], also["baseline"], difference["variant"]) == ("also", "control", "new")
    assert difference["click"]["difference"] == 1 / 3 and not difference["click"]["significant"]
    assert [(day["day"], day["click"]["difference"]) for day in difference["days"]] == [
        ("2024-03-04", 0.5)
    ]
    assert (unlabelled["scenario"], unlabelled["differences"]) == (None, [])


def test_a_stored_scenario_is_reported_before_its_first_list():
    recommender = Recommender()
    recommender.set_scenario("home", {"variants": {"a": {"share": 0.5}, "b": {"share": 0.5}}})
    report = json.loads(json.dumps(recommender.report(), allow_nan=False))
    [home] = report["scenarios"]
    assert [(v["variant"], v["lists"], v["click"]["rate"]) for v in home["variants"]] == [
        ("a", 0, None),
        ("b", 0, None),
    ]
    assert report["live_hit_rate"]["flaneur"]["rate"] is None
    assert "b less a" in as_text(Report(**report))
    with pytest.raises(ValueError, match="days must be from 0 to 90"):
        recommender.report(days=91)


def test_rejects_are_counted_by_cause_with_none_of_the_producers_text():
    recommender = Recommender()
    bad = [visit("a", "p", lat=91), visit("b", "p", lat=92), event("secret: x", "a"), 7]
    with pytest.raises(InvalidCheckInsError):
        recommender.learn(bad)
    causes = [(each["field"], each["count"]) for each in recommender.report()["rejects"]]
    assert causes == [("lat", 2), (None, 1), ("type", 1)]
    assert "secret" not in str(recommender.store.tallies)


def test_old_days_are_pruned_and_the_totals_stay():
    recommender = pruned(learnt([shown(f"u{day}", day) for day in range(KEPT_DAYS + 5)]))
    [days] = Tallies(recommender.store.tallies).of("lists").values()
    [variant] = recommender.report(days=KEPT_DAYS)["scenarios"][0]["variants"]
    assert len(days) - 1 == len(variant["days"]) == KEPT_DAYS
    assert variant["lists"] == KEPT_DAYS + 5


def test_a_label_for_each_list_is_bounded_and_pushes_out_no_real_variant():
    real = [shown(user, 100) for user in "ab"] + [shown(user, 0, "ended") for user in "cde"]
    recommender = learnt(real)
    for n in range(MOST_VARIANTS + 20):
        labels = {"scenario": "home", "variant": f"request {n}"}
        recommender.learn([event("shown", "bug", None, 100 * DAY + n, poi_ids=["p"], **labels)])
    names = [each["variant"] for each in pruned(recommender).report()["scenarios"][0]["variants"]]
    assert len(names) == MOST_VARIANTS and "new" in names and "ended" not in names
    assert recommender.records["bug"].count(b"request") <= MOST_SAMPLES + 40


def test_a_label_cannot_steer_the_terminal():
    text = as_text(Report(**learnt([shown("ann", 0, "\x1b[2J", "two\nlines")]).report()))
    assert "\x1b" not in text and r'Scenario "two\nlines"' in text
