"""Opening hours, against the library read directly and against cases worked out by hand."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from opening_hours import OpeningHours

from flaneur.models.compute.jit import lean
from flaneur.models.places import hours, schedules
from flaneur.models.places.hours import NEVER_SHUTS
from tests.models.engine.support import DAY, HOUR, MONDAY, TOWNS, at, learnt

COUNTRIES = {"New York": "US", "Paris": "FR", "Tokyo": "JP", "Sydney": "AU"}
TEXTS = [
    "24/7",
    "off",
    "24/7; PH off",
    "Mo-Fr 09:00-17:00; Sa 10:00-14:00; PH off",
    "Mo-Su 11:30-14:30,18:00-02:30; PH 12:00-04:00",
    "Su 20:00-03:00, Mo 12:00-14:00",
    "Fr-Mo 00:00-24:00",
    "Apr-Oct 08:00-22:00; Nov-Mar Sa,Su 10:00-16:00; Dec 24-26 off",
    "Sa[1] 09:00-13:00; week 01-20/2 Tu 22:00-01:00",
    "Mo-Su 08:00-09:00,10:00-11:00,12:00-13:00",
    'Mo 10:00-12:00 "members", Mo 12:00-14:00',
    "10:00-20:00; PH -1 day 10:00-12:00",
]


@lean
def open_until(table, number, time):
    return hours.open_until(table, number, time)


def catalogue(texts, town="New York"):
    return learnt([], [{"poi_id": text, "hours": text, **at(town)} for text in texts])


def until(recommender, poi_id, time, asked_at=None):
    places = recommender.engine.shared.places
    number = int(places.rows["hours"][places.fields.numbers[poi_id]])
    return open_until(places.hours.table_at(asked_at or time), number, time)


def second(text):
    return int(datetime.fromisoformat(text).timestamp())


@pytest.mark.parametrize("town", TOWNS)
def test_any_date_agrees_with_the_library(town):
    recommender, rng, zone = catalogue(TEXTS, town), random.Random(town), ZoneInfo(TOWNS[town][2])

    def check(asked_at):
        time = asked_at + asked_at % (36 * HOUR)
        wall = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
        for text in TEXTS:
            found = until(recommender, text, time, asked_at)
            rules = OpeningHours(text, country=COUNTRIES[town])
            spans = rules.intervals(wall, wall + timedelta(400))
            shuts = next((start for start, _, state, _ in spans if str(state) == "closed"), None)
            if shuts in (None, wall):
                assert found == (0 if shuts else NEVER_SHUTS), (text, wall)
            elif shuts.replace(tzinfo=zone, fold=1).utcoffset() == zone.utcoffset(shuts):
                assert found == shuts.replace(tzinfo=zone).timestamp(), (text, wall)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(check, [MONDAY + rng.randrange(700 * DAY) for _ in range(400)]))


@pytest.mark.parametrize(
    ("text", "now", "shuts"),
    [
        ("Fr 20:00-03:00", "2024-03-02T01:00-05", "2024-03-02T03:00-05"),
        ("Fr 20:00-03:00", "2024-03-02T03:00-05", None),
        ("Sa 20:00-04:00", "2024-03-09T23:00-05", "2024-03-10T04:00-04"),
        ("Sa 20:00-02:30", "2024-03-09T23:00-05", "2024-03-10T03:00-04"),
        ("Sa 20:00-04:00", "2024-11-02T23:00-04", "2024-11-03T04:00-05"),
        ("Sa 20:00-01:30", "2024-11-03T01:10-05", "2024-11-03T01:30-05"),
        ("Mo-Fr 09:00-17:00 || off", "2024-03-07T12:00-05", "2024-03-07T17:00-05"),
        ("09:00-17:00; PH off", "2024-07-04T12:00-04", None),
        ("09:00-17:00; PH off", "2024-07-05T12:00-04", "2024-07-05T17:00-04"),
        ("24/7; PH off", "2024-12-01T12:00-05", "2024-12-25T00:00-05"),
    ],
)
def test_overnight_hours_daylight_saving_and_holidays(text, now, shuts):
    assert until(catalogue([text]), text, second(now)) == (second(shuts) if shuts else 0)


def test_sunset_is_that_of_the_place():
    park = catalogue(["sunrise-sunset"], "Paris")
    shuts = until(park, "sunrise-sunset", second("2024-06-21T21:00+02"))
    assert shuts == pytest.approx(second("2024-06-21T21:58+02"), abs=300)


def test_hours_follow_a_place_that_moves():
    text, noon = "09:00-17:00", second("2024-03-04T12:00-05")
    recommender = catalogue([text])
    assert until(recommender, text, noon)
    recommender.update_places([{"poi_id": text, **at("Tokyo")}])
    assert not until(recommender, text, noon)


def test_a_country_with_no_known_holidays_keeps_its_ordinary_hours():
    bangkok = {"poi_id": "p", "hours": "09:00-17:00; PH off", "lat": 13.75, "lon": 100.5}
    assert until(learnt([], [bangkok]), "p", second("2024-01-01T12:00+07"))


@pytest.mark.parametrize("time", [-(62 * 10**9), -1, 0, 253_402_000_000])
def test_a_date_at_either_end_of_the_calendar_is_answered(time):
    recommender = catalogue(TEXTS)
    assert until(recommender, "24/7", time) == NEVER_SHUTS
    assert all(until(recommender, text, time) is not None for text in TEXTS)


def test_hours_that_cannot_be_parsed_are_counted_and_unknown():
    recommender = catalogue(["mornings", '"ring first"', "off", "(sunset+23:59)-(sunset+23:59)"])
    assert recommender.status()["unparsed_hours"] == 3
    assert until(recommender, "mornings", MONDAY) == NEVER_SHUTS
    recommender.update_places([{"poi_id": "mornings", "hours": "06:00-11:00"}])
    assert recommender.copy().status()["unparsed_hours"] == 2
    assert until(recommender, "mornings", MONDAY) == 0


def test_only_the_dated_hours_that_are_asked_about_are_evaluated(monkeypatch):
    recommender, evaluated, state_at = catalogue(TEXTS), [], schedules.state_at
    monkeypatch.setattr(schedules, "state_at", lambda *a: evaluated.append(a) or state_at(*a))
    for minute in range(3):
        for text in (TEXTS[3], TEXTS[5], TEXTS[7]):
            until(recommender, text, MONDAY + 60 * minute)
    assert [schedule.text for schedule, _ in evaluated] == [TEXTS[7]]


def test_replaced_hours_free_their_numbers():
    recommender = catalogue(["24/7"])
    for day in range(1, 29):
        recommender.update_places([{"poi_id": "24/7", "hours": f"Mar {day:02} 10:00-14:00"}])
        assert bool(until(recommender, "24/7", MONDAY)) == (day == 4)
    assert len(recommender.engine.shared.places.hours) <= 3
