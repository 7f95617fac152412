"""The map in headless Chromium, on real workers."""

import os
import re
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import eventually
from tests.support.site import Site
from tests.support.tools import program

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab that must end with no script error, no alert and nothing blocked by the policy."""
    page, faults = browser.new_page(reduced_motion="reduce"), []
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert not faults


def settle(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def visit(page, site, user):
    page.goto(f"{site.url}#user={user}")
    settle(page)


def listed(page):
    settle(page)
    return page.locator("#places .name").all_text_contents()


def figure(page, name):
    settle(page)
    return float(page.locator(f"#{name}").text_content().replace(",", ""))


def test_a_user_is_shown_with_visits_centres_and_reasons_and_no_third_party(page, site):
    with page.expect_response(lambda reply: '"beta":0.3' in (reply.request.post_data or "")) as got:
        visit(page, site, "u7")

    items = got.value.json()["items"]
    assert listed(page) == [item["name"] for item in items]
    assert page.locator("#places .reasons li").count() >= len(items)
    expect(page.locator("#headline")).to_have_text("For u7 in Paris (generated)")
    expect(page.locator(".pin")).to_have_count(10)
    assert page.locator(".visit").count() > 3
    assert page.locator(".centre").count() >= 2
    expect(page.locator("#throughput")).to_have_text(re.compile(r"\d/s"))
    expect(page.locator("#lag")).to_have_text("0")
    expect(page.locator("#model-age")).to_have_text("not yet retrained")
    drawn = """[...document.querySelectorAll('.backdrop canvas')].some(
        (tile) => tile.getContext('2d').getImageData(0, 0, 256, 256).data.some(Boolean))"""
    eventually(lambda: page.evaluate(drawn), timeout=30)
    assert all(url.startswith(site.url) for url in page.requested)


def test_the_controls_move_the_list(page, site):
    visit(page, site, "u8")
    page.get_by_label("Coverage, β").fill("0")
    relevant, coverage = listed(page), figure(page, "coverage")
    page.get_by_label("Coverage, β").press("End")
    assert listed(page) != relevant
    assert figure(page, "coverage") > coverage

    page.get_by_label("Coverage, β").fill("0.3")
    page.get_by_label("Places, K").fill("25")
    now = listed(page)
    assert len(now) == page.locator(".pin").count() == 25
    page.get_by_label("Local time").fill("12")
    assert listed(page) != now

    chip = page.locator("#categories button").first
    category = chip.evaluate("chip => chip.firstChild.data")
    chip.press("Enter")
    settle(page)
    assert all(category in facts for facts in page.locator(".facts").all_text_contents())
    expect(chip).to_be_focused()


def test_a_click_on_the_map_asks_from_there(page, site):
    visit(page, site, "")
    expect(page.locator("#headline")).to_contain_text("For anyone")
    expect(page.locator(".facts").first).not_to_contain_text(" km")
    with page.expect_request(lambda request: '"lat"' in (request.post_data or "")):
        page.locator("#map").click(position={"x": 70, "y": 300})
    expect(page.locator(".facts").first).to_contain_text(" km")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".facts").first).not_to_contain_text(" km")


def test_a_check_in_moves_the_answer_once_confirmed(page, site):
    visit(page, site, "u9")
    before, best = figure(page, "checkins"), page.locator("#places > li").first
    poi_id = best.get_attribute("data-id")
    for choice in ("Cancel", "Add it"):
        best.get_by_role("button", name="Check in at").click()
        page.get_by_role("button", name=choice).click()

    expect(page.locator(f"#places [data-id={poi_id}]")).to_have_count(0)
    expect(page.locator("#about-user")).to_contain_text("Last seen just now")
    expect(page.locator("#checkins")).to_have_text(f"{before + 1:,.0f}")


def test_markup_in_any_text_stays_text_and_new_check_ins_arrive_live(page, site):
    visit(page, site, "")
    page.get_by_label("User id").fill(MARKUP)
    page.get_by_label("User id").press("Enter")
    expect(page.locator("#about-user")).to_contain_text("No check-ins yet")

    place = {"lat": 64.14, "lon": -21.9, "category": MARKUP, "city": MARKUP, "name": "<script>"}
    place["timestamp"] = int(time.time())
    site.publish(
        [
            place | {"user_id": MARKUP, "poi_id": MARKUP, "lon": -21.905},
            place | {"user_id": "other", "poi_id": '"><script>'},
        ]
    )
    expect(page.locator("#headline")).to_have_text(f"For {MARKUP} in {MARKUP}")
    assert listed(page)[0] == "<script>"
    page.reload()
    page.get_by_label("Places, K").fill("1")
    page.locator("#places > li").first.hover()
    expect(page.locator(".leaflet-tooltip")).to_have_text(f"<script>{MARKUP}")
    page.locator(".last").hover()
    expect(page.locator(".leaflet-tooltip")).to_have_text("<script>Last visit")
    assert page.locator("main script, main img").count() == 0


def test_the_map_works_with_a_token_and_tiles_and_says_when_its_worker_is_gone(page, site):
    token, tiles = "correct-horse-battery", f"{site.url}tiles/"
    guarded = Site(site.flaneur, token, tile_url=tiles + "{z}/{x}/{y}", tile_attribution=MARKUP)
    page.route(f"{tiles}**", lambda route: route.fulfill(status=204))
    page.goto(f"{guarded.url}#user=u7")
    for attempt, advice in [("wrong", "FLANEUR_HTTP_TOKEN"), (token, "refused")]:
        expect(page.get_by_role("dialog")).to_contain_text(advice)
        page.get_by_role("textbox", name="Token").fill(attempt)
        page.keyboard.press("Enter")

    assert len(listed(page)) == 10
    expect(page.locator(".leaflet-control-attribution")).to_contain_text(MARKUP)
    assert any(url.startswith(tiles) for url in page.requested)
    assert token not in "".join([*page.requested, page.url, guarded.worker.output])

    guarded.worker.stop()
    expect(page.get_by_role("alert")).to_have_text("The worker is not answering.")
