"""The report of a running deployment, through the route, the command and the metrics."""

import time

from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import eventually
from tests.support.topics import send

SCENARIO = 'a "quoted"\\ name'


def metric(site, name, **labels):
    families = text_string_to_metric_families(site.call("/metrics")[1])
    samples = [s for family in families if family.name == name for s in family.samples]
    return next((s.value for s in samples if labels.items() <= s.labels.items()), None)


def test_the_route_the_command_and_the_metrics_agree(site):
    now, settings = int(time.time()), site.flaneur.settings
    events = []
    for n in range(4):
        who = {"user_id": f"reader{n}", "timestamp": now}
        labels = {"scenario": SCENARIO, "variant": "ab"[n % 2]}
        events.append({"type": "shown", "poi_ids": ["x"], **who, **labels})
    events.append({"type": "click", "poi_id": "x", **who})
    bad = {"poi_id": "x", "lat": 91, "lon": 0, **who}
    send(settings, "checkins", [*events, *events, bad])
    eventually(lambda: site.flaneur.json("status")["lag"] == 0)

    status, report = site.call("/report")
    assert status == 200 and report == site.flaneur.json("report")
    [results] = [each for each in report["scenarios"] if each["scenario"] == SCENARIO]
    assert [(v["lists"], v["click"]["rate"]) for v in results["variants"]] == [(2, 0), (2, 0.5)]
    assert ("checkins", "invalid", "lat", 1) in [tuple(r.values())[:4] for r in report["rejects"]]
    assert "b less a" in site.flaneur.run("report").stdout
    assert site.call("/report?days=91")[0] == 400

    labels = {"scenario": SCENARIO, "variant": "b", "outcome": "click", "figure": "high"}
    high = results["differences"][0]["click"]["high"]
    eventually(lambda: metric(site, "flaneur_variant_difference", **labels) == high)


def test_ingest_samples_the_live_hit_rate(site):
    def visit(user, place, second):
        where = {"lat": -41.29, "lon": 174.78, "category": "Park"}
        return {"user_id": user, "poi_id": place, "timestamp": int(time.time()) + second, **where}

    def live():
        return site.call("/report")[1]["live_hit_rate"]["flaneur"]["count"]

    before, users = live(), iter(range(10**6))

    def another_is_counted():
        user = f"walker{next(users)}"
        for event in visit(user, "wharf", -60), visit(user, "garden", 0):
            site.call("/recommend", {"after": site.call("/events", event)[1]["receipts"]})
        return live() > before

    eventually(another_is_counted)
    eventually(lambda: metric(site, "flaneur_live_hits", window="all", ranker="flaneur"))
