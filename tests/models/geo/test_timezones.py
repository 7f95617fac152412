from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.resources import files
from itertools import pairwise
from zoneinfo import ZoneInfo, _zoneinfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur.models.geo import timezones
from flaneur.models.geo.distance import to_e7

RULES = files("tzdata")
NAMES = (RULES / "zones").read_text().split()
NEW_YORK = (40.72, -74.0)


def rules_of(name, kind=ZoneInfo):
    with (RULES / "zoneinfo" / name).open("rb") as file:
        return kind.from_file(file)


def offsets(name, times):
    rules = rules_of(name)
    return [datetime.fromtimestamp(time, rules).utcoffset().total_seconds() for time in times]


def test_every_listed_change_of_every_zone_falls_on_the_right_second():
    for name in NAMES:
        # The pure Python class is the one that shows its transitions.
        changes = [t for t in rules_of(name, _zoneinfo.ZoneInfo)._trans_utc if 0 < t < 2**32]
        times = np.array([t + step for t in changes for step in (-1, 0)], np.int64)
        zone = np.full(len(times), timezones.zone_number(name))
        assert (timezones.local_seconds(zone, times) - times).tolist() == offsets(name, times), name
        for first, second in pairwise(changes):
            before, between, after = offsets(name, [first - 1, first, second])
            assert second - first > timezones._SPAN or between in (before, after), name


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(NAMES), st.integers(0, 2**32 - 1))
def test_offsets_match_zoneinfo(name, time):
    number = timezones.zone_number(name)
    assert timezones.zone_name(number) == name
    assert [timezones.offset_at(number, time)] == offsets(name, [time])


def test_threads_agree_on_spans_that_nobody_has_worked_out():
    times = np.arange(4_000_000_000, 4_100_000_000, 7200)
    zone = np.full(len(times), timezones.zone_number("Australia/Lord_Howe"))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(timezones.local_seconds, [zone] * 4, [times] * 4))
    expected = offsets("Australia/Lord_Howe", times)
    assert all((local - times).tolist() == expected for local in results)


def test_times_outside_the_range_take_the_nearest_offset():
    tokyo, times = timezones.zone_number("Asia/Tokyo"), np.array([-(2**40), 2**40])
    assert (timezones.local_seconds(np.full(2, tokyo), times) - times).tolist() == [9 * 3600] * 2
    assert timezones.offset_at(tokyo, -1) == timezones.offset_at(tokyo, 2**32) == 9 * 3600


def test_zones_come_from_positions():
    found = timezones.zones_of(to_e7([40.72, 27.7, 30]), to_e7([-74, 85.3, -30]))
    assert [timezones.zone_name(n) for n in found] == [
        "America/New_York",
        "Asia/Kathmandu",
        "Etc/GMT+2",
    ]
    assert all(timezones.zone_of(lat, lon) in NAMES for lat in (-90, 90) for lon in (-180, 180))


@pytest.mark.parametrize(("lon", "hours"), [(-180, -12), (-74, -5), (0, 0), (180, 12)])
def test_a_gap_in_the_polygons_keeps_the_suns_time(monkeypatch, lon, hours):
    monkeypatch.setattr(timezones.tzfpy, "get_tz", lambda *_: "")
    assert timezones.offset_at(timezones.zone_number(timezones.zone_of(0, lon)), 0) == hours * 3600


@pytest.mark.parametrize(
    ("wall", "utc"),
    [
        ("2012-04-03T14:00:09.9", "2012-04-03T18:00:09"),
        ("2012-11-04T01:30:00", "2012-11-04T05:30:00"),  # shown twice
        ("2012-03-11T02:30:00", "2012-03-11T07:30:00"),  # skipped
    ],
)
def test_wall_clock_time(wall, utc):
    expected = datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()
    assert timezones.from_wall_clock(datetime.fromisoformat(wall), *NEW_YORK) == expected
