"""The results page, and trying a scenario."""

import time

from playwright.sync_api import expect

from flaneur.batch.runs import Run
from flaneur.models.messages.scenarios import Scenario
from flaneur.store.scenarios import remove_scenario, set_scenario
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.topics import send

SCENARIO = "<b>feed"


def percent(share):
    return f"{100 * share:.1f}%"


def lists_and_clicks(variant, clickers):
    for n in range(40):
        event = {"user_id": f"{variant}{n}", "timestamp": int(time.time()) - 60 - n % 2 * 86_400}
        yield event | {"type": "shown", "poi_ids": ["p1"], "scenario": SCENARIO, "variant": variant}
        if n < clickers:
            yield event | {"type": "click", "poi_id": "p1", "timestamp": event["timestamp"] + 5}


def test_the_results_are_the_reports(tab, site):
    store = Store(site.flaneur.settings)
    Run(result="refused", seconds=2, model_version=0, reason="clearly worse").record(store)
    tab.send(site, "/events", [*lists_and_clicks("a", 4), *lists_and_clicks("b", 30)])
    tab.open(view="results")
    send(site.flaneur.settings, "checkins", [{"user_id": "u", "poi_id": "p", "timestamp": "soon"}])
    expect(tab("#rejects [data-head=Field]").filter(has_text="timestamp")).to_have_count(1)

    report = site.call("/report")[1]
    [results] = (each for each in report["scenarios"] if each["scenario"] == SCENARIO)
    section = tab("#scenarios section").filter(has_text=SCENARIO)
    clicked = section.locator("[data-head=Clicked]")
    for row, variant in enumerate(results["variants"]):
        rate, low, high = (percent(variant["click"][key]) for key in ("rate", "low", "high"))
        expect(clicked.nth(row)).to_have_text(f"{rate} {low} to {high}")
    expect(clicked.last).to_contain_text("+65.0")
    expect(section.locator(".better")).to_have_count(1)
    expect(section.locator("polyline")).to_have_count(2)
    expect(tab("#retrains tbody tr").first).to_contain_text("refusedclearly worse")


def test_the_live_hit_rate_appears_once_a_first_visit_is_sampled(tab, site, user):
    unvisited = iter(site.call("/recommend", {"user_id": user, "k": 500})[1]["items"])

    def sampled():
        visit = {"user_id": user, "poi_id": next(unvisited)["poi_id"], "timestamp": time.time()}
        tab.send(site, "/events", visit)
        live = site.call("/report")[1]["live_hit_rate"]
        return live["visits"] and live

    live = eventually(sampled)
    tab.open(view="results")
    rates = [percent(live[ranker]["rate"]) for ranker in ("flaneur", "popularity")]
    assert tab.texts("#live dd") == tab.texts("#live tbody tr:last-child b") == rates


def test_a_scenario_supplies_what_the_form_leaves_alone(tab, site, request):
    scenario = Scenario(defaults={"k": 3}, variants={"wide": {"share": 1, "beta": 0.9}})
    store = Store(site.flaneur.settings)
    set_scenario(store, SCENARIO, scenario)
    request.addfinalizer(lambda: remove_scenario(store, SCENARIO))
    tab.open(user="u7")
    tab.control("Scenario").select_option(SCENARIO)
    assert len(tab.listed()) == 3
    expect(tab("#notes")).to_have_text(f"Scenario {SCENARIO}, variant wide")
    expect(tab("#beta-shown")).to_have_text("0.90")
