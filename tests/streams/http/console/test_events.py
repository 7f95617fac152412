"""Check-ins, opinions and undos: each is sent once, for the right user and place."""

import os
import re
import signal
import time

from playwright.sync_api import expect

from tests.streams.http.console.tab import PHONE

DONE = ".notice.done"


def test_a_check_in_is_confirmed_named_and_undone_and_keeps_the_query(tab, user):
    tab.open(user=user, at="48.86,2.35")
    tab("#later").fill("20")
    best, name, before = tab.listed()[0], tab.texts("#places .name")[0], tab.stored(user)
    address = tab.address
    tab.button("Check in at").click()
    expect(tab("#confirm")).to_contain_text(f"Check-in at {name} for {user}")
    tab.button("Cancel").click()
    assert not tab.bodies("events")

    tab.button("Check in at").click()
    tab.confirm()
    expect(tab(DONE)).to_contain_text(f"Check-in at {name} for {user}")
    assert tab.stored(user) == [best, *before]
    assert best not in tab.listed()
    assert tab.address == address
    expect(tab("#about-user")).to_contain_text("Last seen just now")

    tab(DONE).get_by_role("button", name="Undo").click()
    expect(tab(DONE)).to_contain_text("Undoing the check-in")
    assert tab.stored(user) == before

    best = tab.listed()[0]
    tab.button("Check in at").click(trial=True)
    tab.button("Check in at").evaluate(
        """async (first) => {
            first.click();
            await new Promise((resolve) => setTimeout(resolve, 300));
            document.querySelector('#places .check-in').click();
        }"""
    )
    expect(tab(DONE)).to_contain_text("Check-in at")
    assert [each["poi_id"] for sent in tab.bodies("events")[2:] for each in sent] == [best]


def test_opinions_are_given_and_taken_back_on_rows_visits_and_in_the_history(tab, user):
    tab.open(user=user)
    liked, disliked = tab.listed()[:2]
    like = tab(f"#places [data-id={liked}] .like")
    like.click()
    tab.confirm()
    expect(like).to_have_attribute("aria-pressed", "true")
    tab(f"#places [data-id={disliked}] .dislike").click()
    expect(tab(f"#places [data-id={disliked}]")).to_have_count(0)
    assert (tab.stored(user, "like"), tab.stored(user, "dislike")) == ([liked], [disliked])
    like.click()
    expect(tab(DONE)).to_contain_text("Undoing the like")
    assert tab.stored(user, "like") == []

    tab.view("History")
    visits = tab.stored(user)
    expect(tab("#history h3").first).to_have_text(re.compile(r"\w{3},? \d+ \w+ \d{4}"))
    for kind in ("dislike", "checkin"):
        row = tab(f"#history [data-type={kind}]").first
        row.get_by_role("button", name="Undo").click()
        expect(tab(DONE)).to_contain_text("Undoing the " + kind[:5])
    assert (tab.stored(user), tab.stored(user, "dislike")) == (visits[1:], [])

    tab(".last").click()
    tab(".visit-card .like").click()
    expect(tab(".notice.done")).to_contain_text("Like of")
    assert tab.stored(user, "like") == [visits[1]]


def test_a_long_history_is_paged(tab, site):
    likes = [{"poi_id": f"p{n}", "timestamp": time.time() - 3600 * n} for n in range(60)]
    tab.send(site, "/events", [each | {"type": "save", "user_id": "saver"} for each in likes])
    tab.open(user="saver", view="history")
    expect(tab("#history li")).to_have_count(50)
    tab.button("Older events").click()
    assert tab.listed("#history ol") == [each["poi_id"] for each in likes]


def test_a_check_in_never_goes_to_another_user_than_the_one_in_the_box(tab, user):
    tab.open(user="u8")
    tab.control("User id").fill(f"{user} ")
    tab.button("Check in at").evaluate("button => button.click()")
    expect(tab(".notice.failed:visible")).to_contain_text("Nothing was sent")
    assert not tab.bodies("events")

    tab.control("User id").press("Enter")
    expect(tab("#headline")).to_contain_text(f"For {user} in")
    tab.button("Check in at").click()
    tab.confirm()
    expect(tab(DONE)).to_be_visible()
    assert [each["user_id"] for [each] in tab.bodies("events")] == [user]


def test_while_ingest_is_behind_a_check_in_says_so_and_the_list_still_moves(tab, site, user):
    tab.open(user=user)
    ingest = site.flaneur.started[0]
    os.kill(ingest.pid, signal.SIGSTOP)
    try:
        tab.button("Check in at").click()
        tab.confirm()
        expect(tab(".notice.waiting")).to_contain_text("waiting for ingest")
        expect(tab(".check-in.waiting")).to_be_disabled()
        tab("#k").fill("4")
        assert len(tab.listed()) == 4
    finally:
        os.kill(ingest.pid, signal.SIGCONT)
    expect(tab(DONE)).to_be_visible()


def test_a_failed_check_in_stays_on_a_phones_screen_until_dismissed(tab):
    tab.page.set_viewport_size(PHONE)
    tab.page.clock.install()
    tab.open(user="u8")
    refusal = {"error": {"code": "unavailable", "message": "Kafka is down"}}
    tab.page.route("**/events", lambda route: route.fulfill(status=503, json=refusal))
    tab(".check-in").last.click()
    tab.confirm()
    failure = tab("#writes .failed")
    expect(failure).to_contain_text("Kafka is down")
    with tab.page.expect_response("**/recommend"):
        tab.page.clock.fast_forward("02:00")
    tab.settle()
    expect(failure).to_be_in_viewport(ratio=1)
    tab.button("Dismiss").click()
    expect(failure).to_have_count(0)
