"""The address, the map's gestures, the keyboard and small screens."""

import re
import time

from playwright.sync_api import expect

from tests.streams.http.console.tab import PHONE

MARKUP = "<img src=x onerror=alert(1)>"
DISTANCE = re.compile(r"\d k?m\b")
CORNER = {"x": 30, "y": 300}
CLICK_DELAY_MS = 600


def view_of(tab):
    return tab.listed(), tab.texts("output, #position, #in-force, .leaflet-control-scale")


def test_a_reload_gives_the_same_view_and_back_and_forward_move_between_views(tab):
    tab.open(user="u7")
    first = tab.address
    tab("#map").click(position=CORNER)
    expect(tab("#has-position")).to_be_visible()
    assert [len(DISTANCE.findall(row)) for row in tab.texts("#places > li")] == [1] * 10
    tab("#later").fill("30")
    tab("#k").fill("7")
    for _ in range(3):
        tab("#beta").press("ArrowRight")
    tab.settle()
    tab.button("Zoom out").click()
    tab.page.wait_for_url(re.compile("map="))
    unfiltered = view_of(tab)
    tab("#categories button").first.click()
    filtered = view_of(tab)

    tab.page.reload()
    assert view_of(tab) == filtered != unfiltered
    tab.page.go_back()
    assert view_of(tab) == unfiltered
    tab.page.go_forward()
    assert view_of(tab) == filtered
    for _ in ("category", "β", "K", "time", "position"):
        tab.page.go_back()
    assert tab.address == first
    expect(tab("#no-position")).to_be_visible()
    assert not any("u7" in request.url or "?" in request.url for request in tab.requests)


def test_a_broken_address_falls_back_and_a_refused_query_says_why(tab):
    tab.open(user="u7", k="many", at="91,0", where="{", time="soon", view="none", map="1,2")
    assert len(tab.listed()) == 10
    tab.open(user="u7", similar="no-such-place")
    expect(tab("#problem")).to_contain_text("no such place")
    expect(tab(".pin")).to_have_count(0)
    tab.button("Remove the filter").click()
    assert len(tab.listed()) == 10
    expect(tab("#problem")).to_be_hidden()


def test_reading_and_zooming_leave_the_query_alone_and_the_query_leaves_the_zoom(tab):
    tab.open(user="u7", view="history")
    tab(".visit").last.click(force=True)
    expect(tab(".visit-card")).to_be_visible()

    tab.open(user="u7", k=50)
    assert tab.is_inside(".pin", "#map")
    tab(".visit:not([d='M0 0'])").last.dispatch_event("click")
    tab.page.wait_for_timeout(CLICK_DELAY_MS)
    tab("#map").click(position=CORNER)
    expect(tab(".visit-card")).to_have_count(0)
    tab.page.wait_for_timeout(CLICK_DELAY_MS)
    tab("#map").dblclick(position=CORNER)
    tab.page.wait_for_timeout(CLICK_DELAY_MS)
    expect(tab("#show-all")).to_have_text(re.compile(r"Show \d+ places? off the map"))
    assert "at" not in tab.address

    zoomed, scale = tab.address["map"], tab.texts(".leaflet-control-scale")
    tab("#beta").press("End")
    assert (tab.texts(".leaflet-control-scale"), tab.address["map"]) == (scale, zoomed)
    tab("#show-all").click()
    assert tab.is_inside(".pin", "#map")


def test_the_first_place_is_two_keys_away_and_nothing_drawn_is_a_tab_stop(tab):
    tab.open(user="u7")
    for key in ("Tab", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab("#places .name").first).to_be_focused()
    tab("#map").focus()
    tab.page.keyboard.press("Tab")
    expect(tab.button("Zoom in")).to_be_focused()


def test_on_a_phone_the_list_follows_the_map_and_no_view_overflows(tab):
    tab.page.set_viewport_size(PHONE)
    tab.open(user="u7")
    [stage], [panel] = tab.boxes("#stage"), tab.boxes("#results")
    assert panel["top"] == stage["bottom"] < PHONE["height"]
    assert tab.is_inside(".pin", "#map")
    tab("#query > summary").click()
    tab("#k").fill("3")
    assert len(tab.listed()) == 3
    for view in ("Day out", "History", "Results", "Places"):
        tab.view(view)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_clock_runs_on_an_idle_page(tab):
    tab.page.clock.install()
    tab.open(user="u7")
    [before] = tab.texts("#later-shown")
    tab.page.clock.fast_forward("05:00")
    expect(tab("#later-shown")).not_to_have_text(before)


def test_a_new_city_reaches_the_menu_with_its_own_clock_and_markup_stays_text(tab, site, request):
    request.addfinalizer(lambda: tab.send(site, "/events", {"type": "forget", "user_id": MARKUP}))
    noon = time.strftime("%Y-%m-%dT12:00:00Z", time.gmtime(time.time() + 86_400))
    tab.open(user=MARKUP, city="Paris", categories='["Bakery"]', time=noon)
    expect(tab("#about-user")).to_contain_text("No check-ins yet")
    name = "<script>" + "W" * 150
    place = {"lat": 35.68, "lon": 139.76, "category": MARKUP, "city": MARKUP, "name": name}
    place |= {"attributes": {MARKUP: MARKUP}, "hours": MARKUP}
    tab.send(site, "/places", [place | {"poi_id": MARKUP, "lon": 139.77}, place | {"poi_id": '">'}])
    tab.send(site, "/events", {"user_id": MARKUP, "poi_id": MARKUP, "timestamp": time.time()})

    tokyo = tab("#city option").filter(has_text="Tokyo")
    expect(tokyo).to_have_count(1)
    tab.control("City").select_option(tokyo.get_attribute("value"))
    expect(tab("#headline")).to_have_text(f"For {MARKUP} in {MARKUP}")
    assert tab.texts("#places .name") == [name]
    tab("#places > li").hover()
    expect(tab(".leaflet-tooltip")).to_have_text(name + MARKUP)
    assert tab.is_inside(".leaflet-tooltip", "#map")
    assert tab(".leaflet-tooltip").evaluate("tip => tip.scrollWidth <= tip.clientWidth")
    tab("#places .name").click()
    expect(tab("#place-attributes")).to_contain_text(f"{MARKUP}: {MARKUP}")
    tab.view("History")
    expect(tab("#history .name")).to_have_text(name)
    assert tab("main script, main img").count() == 0

    tab.open(city="Paris", time=noon)
    tab.open(city=tokyo.get_attribute("value"), categories='["Bakery"]', time=noon)
    expect(tab("#empty")).to_contain_text("No place here fits these filters")
    expect(tab("#later-shown")).to_contain_text("21:00")
    tab.button("Remove the filters").click()
    assert len(tab.listed()) == 2
