from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur.batch.schedule import Schedule, ScheduleError


def upcoming(cron, zone, start, count):
    schedule, moment, times = Schedule.parse(cron, zone), datetime.fromisoformat(start), []
    for _ in range(count):
        moment = schedule.after(moment.timestamp())
        times.append(moment.isoformat(timespec="minutes"))
    return times


def test_the_hour_is_read_in_the_zone():
    assert upcoming("0 3 * * *", "Asia/Tokyo", "2026-01-01T00:00Z", 1) == ["2026-01-02T03:00+09:00"]


def test_a_time_the_clocks_skip_still_comes():
    assert upcoming("30 2 * * *", "America/New_York", "2026-03-07T12:00Z", 2) == [
        "2026-03-08T03:30-04:00",
        "2026-03-09T02:30-04:00",
    ]


def test_a_time_the_clocks_repeat_comes_once():
    assert upcoming("30 1 * * *", "America/New_York", "2026-10-31T12:00Z", 2) == [
        "2026-11-01T01:30-04:00",
        "2026-11-02T01:30-05:00",
    ]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(-7200, 7200), st.sampled_from(["2026-03-29T01:00Z", "2026-10-25T01:00Z"]))
def test_the_next_time_is_always_ahead_when_the_clocks_change(seconds, change):
    moment = datetime.fromisoformat(change).timestamp() + seconds
    due = Schedule.parse("*/10 * * * *", "Europe/Paris").after(moment).timestamp()
    assert 0 < due - moment <= 70 * 60


@pytest.mark.parametrize(
    ("cron", "zone", "culprit"),
    [
        ("nightly", "UTC", "nightly"),
        ("0 25 * * *", "UTC", "0 25"),
        ("0 0 31 2 *", "UTC", "31 2"),
        ("0 3 * * *", "Europe/Atlantis", "Atlantis"),
        ("0 3 * * *", "Europe", "'Europe'"),
    ],
)
def test_a_schedule_that_cannot_run_is_refused(cron, zone, culprit):
    with pytest.raises(ScheduleError, match=culprit):
        Schedule.parse(cron, zone)
