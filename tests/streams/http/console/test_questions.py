"""Each question that the console can ask, and what it shows of the answer."""

import json
import math
import re
import subprocess
import time
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.support.commands import eventually
from tests.support.tools import program

SKETCHED = """[...document.querySelectorAll('.backdrop canvas')].some(
    (tile) => tile.getContext('2d').getImageData(0, 0, 256, 256).data.some(Boolean))"""


@pytest.fixture(scope="module")
def noon():
    return time.strftime("%Y-%m-%dT11:00:00.000Z", time.gmtime(time.time() + 86_400))


def answer(site, path="/recommend", **query):
    reply = site.call(path, query)[1]
    return reply["items" if path == "/recommend" else "stops"]


def ids(items):
    return [item["poi_id"] for item in items]


def test_a_user_is_shown_with_visits_centres_and_reasons_and_no_third_party(tab, site, noon):
    tab.open(user="u7", time=noon)
    items = answer(site, user_id="u7", timestamp=noon)
    assert tab.texts("#places .name") == [item["name"] for item in items]
    assert tab.texts("#places .reasons li") == [each for item in items for each in item["reasons"]]
    expect(tab("#headline")).to_have_text("For u7 in Paris (generated)")
    expect(tab(".pin")).to_have_count(10)
    assert tab(".visit").count() > 3
    expect(tab("#throughput")).to_have_text(re.compile(r"\d/s"))
    expect(tab("#lag")).to_have_text("0")
    eventually(lambda: tab.page.evaluate(SKETCHED), timeout=30)
    assert all(request.url.startswith(site.url) for request in tab.requests)

    tab("#legend summary").click()
    expect(tab("#legend p")).to_contain_text("ranks places near a centre higher")
    rings, pins = (
        [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in tab.boxes(marks)]
        for marks in (".ring", ".pin")
    )
    assert min(math.dist(ring, pin) for ring in rings for pin in pins) > 23


def test_the_sliders_and_chips_move_the_list_and_return_it_to_its_top(tab, noon):
    tab.open(user="u8", time=noon, beta=0)
    relevant, [coverage] = tab.listed(), tab.texts("#coverage")
    tab("#beta").press("End")
    assert tab.listed() != relevant
    assert float(*tab.texts("#coverage")) > float(coverage)

    tab("#k").fill("25")
    by_day = tab.listed()
    assert len(by_day) == tab(".pin").count() == 25
    tab("#places > li").last.scroll_into_view_if_needed()
    tab("#later").fill(str((int(tab("#later").input_value()) + 10) % 168))
    assert tab.listed() != by_day
    assert tab("#answer").evaluate("panel => panel.scrollTop") == 0

    chip = tab("#categories button").first
    category = chip.evaluate("chip => chip.firstChild.data")
    chip.press("Enter")
    assert tab.texts("#in-force button") == [f"{category} ✕"]
    assert tab.bodies("recommend")[-1]["categories"] == [category]
    expect(tab('#categories [aria-pressed="true"]')).to_be_focused()


def test_the_filters_are_those_of_the_query(tab, site, noon):
    tab.open(user="u7", time=noon)
    tab.page.get_by_text("Categories", exact=True).click()
    root = tab("#tree > ul > li").filter(has_text="Bakery")
    root.get_by_role("button").first.click()
    group = root.locator("> ul > li input").first
    group.check()
    query = {"user_id": "u7", "timestamp": noon, "categories": [group.input_value()]}
    assert tab.listed() == ids(answer(site, **query)) != []
    group.uncheck()
    del query["categories"]

    tab.page.get_by_text("Attributes", exact=True).click()
    tab.control("price").select_option(label="up to 2")
    tab.control("Hours").select_option("known")
    query |= {"where": {"price": {"max": 2}}, "open": "known"}
    assert tab.listed() == ids(answer(site, **query)) != []
    assert all(re.search("open until|always open", facts) for facts in tab.texts(".facts"))

    tab.button("Search this area").click()
    query["bbox"] = json.loads(f"[{tab.address['bbox']}]")
    assert tab.listed() == ids(answer(site, **query))
    assert tab.is_inside(".pin", "#map")

    tab.control("Intent").select_option("checkin")
    assert tab.listed() == ids(answer(site, **query, intent="checkin"))
    expect(tab("#beta-shown")).to_have_text("0.00")
    expect(tab("#visited")).to_be_checked()


def test_a_place_is_found_by_name_and_says_why_it_is_not_listed(tab, site, world, noon):
    tab.open(user="u7", time=noon, k=3, open="any")
    been = set(tab.stored("u7"))
    busiest = Counter(each["poi_id"] for each in world.checkins())
    others = ids(answer(site, user_id="u7", timestamp=noon, k=40, open="any"))
    places = [site.call(f"/places/{each}")[1] for each in set(others) - been - set(tab.listed())]
    place = max(
        (each for each in places if each.get("hours") and each.get("attributes")),
        key=lambda each: (busiest[each["poi_id"]], each["poi_id"]),
    )
    found = ids(site.call("/map/search", {"name": place["name"]})[1])

    tab.control("Find a place").fill(place["name"].upper())
    expect(tab("#found [role=option]")).to_have_count(len(found))
    for key in ["ArrowDown"] * found.index(place["poi_id"]) + ["Enter"]:
        tab.page.keyboard.press(key)
    expect(tab("#place-name")).to_have_text(place["name"])
    expect(tab("#place-name")).to_be_focused()
    expect(tab("#standing")).to_have_text(re.compile(r"not in the list. It would be number \d+: "))
    expect(tab("#opening-hours")).to_contain_text(place["hours"].split(";")[0])
    expect(tab("#place-attributes li")).to_have_count(len(place["attributes"]))
    expect(tab("#busy .bars i")).to_have_count(48)
    assert tab.is_inside(".opened", "#map")
    for section, field in (("similar", "similar_to"), ("next", "from_poi_id")):
        related = answer(site, user_id="u7", timestamp=noon, k=5, **{field: place["poi_id"]})
        assert tab.texts(f"#{section} .name") == [item["name"] for item in related] != []

    tab.button("Similar places: show on the map").click()
    assert tab.texts("#in-force button") == [f"like {place['name']} ✕"]
    assert tab.bodies("recommend")[-1]["similar_to"] == place["poi_id"]
    tab("#places .name").first.click()
    expect(tab("#standing")).to_have_text("It is number 1 in the list.")
    tab.page.keyboard.press("Escape")
    expect(tab("#places .name").first).to_be_focused()


def test_a_home_is_shown_only_to_those_who_have_been_there(tab, site, user):
    home = {"poi_id": f"{user}-home", "name": "Zyxt Cottage", "category": "Home (private)"}
    position = {"lat": 64.1, "lon": -21.8}
    tab.send(
        site,
        "/events",
        [
            home | position | {"user_id": user, "timestamp": time.time()},
            {"type": "like", "user_id": "nosy", "poi_id": home["poi_id"], "timestamp": time.time()},
        ],
    )
    assert site.call("/map/search", {"name": "Zyxt"})[1] == []
    assert "Home" not in json.dumps(site.call("/map/filters", {"lat": 48.86, "lon": 2.35})[1])

    tab.open(user=user, place=home["poi_id"])
    expect(tab("#place-name")).to_have_text("Zyxt Cottage")
    expect(tab("#busy")).to_have_count(0)
    for stranger in ("", "nosy"):
        tab.open(user=stranger, place=home["poi_id"], view="history")
        expect(tab("#place-name")).to_have_text("No such place")
        expect(tab(".opened")).to_have_count(0)
    expect(tab("#history")).to_contain_text("A hidden or unknown place")
    assert "Zyxt" not in tab.page.content()


def test_a_day_out_is_a_route_with_a_timeline(tab, site, noon):
    tab.open(user="u7", time=noon, at="48.86,2.35")
    tab.view("Day out")
    tab("#stops").fill("4")
    stops = answer(site, "/plan", user_id="u7", start=noon, stops=4, lat=48.86, lon=2.35)
    assert tab.listed("#itinerary") == ids(stops)
    assert tab.texts(".when time") == [f"{s['arrive'][11:16]}–{s['leave'][11:16]}" for s in stops]
    assert tab.texts("#timeline span") == tab.texts(".pin") == ["1", "2", "3", "4"]
    assert tab(".route").get_attribute("d").count("L") > 1
    assert tab.is_inside(".pin", "#map")


def test_the_query_is_copied_as_curl_and_python_that_run(tab, site, noon, capsys, monkeypatch):
    odd = {"user": 'o\'k "$HOME" \\ é', "where": '{"vegan":true}', "city": "Paris", "time": noon}
    tab.open(**odd)
    shown = tab.listed()
    tab.button("Code").click()
    copied = {}
    for language in ("curl", "Python"):
        tab.button(f"Copy {language}").click()
        copied[language] = tab.page.evaluate("navigator.clipboard.readText()")

    program("curl")
    reply = json.loads(subprocess.check_output(["sh", "-c", copied["curl"]]))
    assert (reply["user_id"], ids(reply["items"])) == (odd["user"], shown)
    monkeypatch.setenv("FLANEUR_KAFKA", site.flaneur.settings.kafka)
    names = {}
    exec(copied["Python"], names)
    assert names["reply"].user_id == odd["user"]
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == shown != []
