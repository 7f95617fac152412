"""Generated check-ins: outings of a few stops, each a short walk from the last.

At each stop a person weighs a handful of the neighbourhood's places by the hour, their taste, their
tribe's fashion and the walk. Out of habit they often weigh the same handful as before.
"""

import numpy as np
from numpy.random import Generator

from flaneur.batch.generate.people import CIRCLE, People, any_neighbourhood
from flaneur.batch.generate.places import Places
from flaneur.batch.generate.vocabulary import CATEGORIES, HOME, rhythms
from flaneur.models.compute.jit import Array
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7, KM_PER_E7

DAY = 86_400
_CHOICES = 14
_MAX_STOPS = 5
_CHUNK = 20_000  # stops weighed at once, so that their choices stay in the processor's cache
_GOES_ON, _HABIT, _AT_HOME, _AWAY, _JOINS_FRIEND = 0.42, 0.4, 0.25, 0.02, 0.2


class Outings:
    """Chooses a place and a time for every check-in."""

    def __init__(
        self, places: Places, people: People, zones: Array, start: int, end: int, rng: Generator
    ) -> None:
        self.places, self.people, self.zones, self.rng = places, people, zones, rng
        self.start, self.end = start, end
        busy = rhythms()
        self.log_busy = np.log(busy)
        self.hourly = busy @ np.array([category.share for category in CATEGORIES])

        # A place holds tickets in proportion to its appeal, so one uniform draw picks it.
        held = np.where(places.category == HOME, 0, np.ceil(places.appeal * 2)).astype(np.int64)
        self.tickets = np.repeat(np.arange(len(held), dtype=np.int32), held)
        self.ticket_counts = np.bincount(places.neighbourhood[self.tickets])
        self.first_ticket = np.cumsum(self.ticket_counts) - self.ticket_counts
        east = places.lon * np.cos(
            np.radians(places.lat[np.searchsorted(places.city, places.city)])
        )
        self.km = ((east + 1j * places.lat) * KM_PER_E7 * E7).astype(np.complex64)
        # One place in eight opens part-way through, and is the talk of the town for a fortnight.
        self.opens = end - (rng.random(len(held)) * 8 * (end - start)).astype(np.int64)
        self.opens[self.opens < start] = -(2**40)

    def live(self, user: Array) -> tuple[Array, Array]:
        """The place and epoch second of each check-in, given its user, in order of user."""
        index = np.arange(len(user))
        goes_on = (self.rng.random(len(user)) < _GOES_ON) & (np.diff(user, prepend=-1) == 0)
        stop = (index - np.maximum.accumulate(np.where(goes_on, 0, index))) % _MAX_STOPS
        place, time = np.empty(len(user), np.int32), np.empty(len(user), np.int64)
        for number in range(_MAX_STOPS):
            stops = np.flatnonzero(stop == number)
            for first in range(0, len(stops), _CHUNK):
                at = stops[first : first + _CHUNK]
                if number == 0:
                    place[at], time[at] = self._set_out(user[at])
                else:
                    place[at], time[at] = self._walk_on(user[at], place[at - 1], time[at - 1])
        self._join_friends(user, place, time, (stop == 0) & (np.roll(stop, -1) == 0))
        return place, self.start + 1 + (time - self.start - 1) % (self.end - self.start)

    def _set_out(self, user: Array) -> tuple[Array, Array]:
        rng, people, count = self.rng, self.people, len(user)
        day = self.start // DAY + rng.integers((self.end - self.start) // DAY, size=count)
        weekend = (day + 3) % 7 >= 5
        hours = (rng.choice(24, count, p=odds / odds.sum()) for odds in self.hourly)
        hour = np.choose(weekend, list(hours))

        at_work = ~weekend & (hour >= 9) & (hour < 18)
        area = np.where(at_work, 1, np.where(hour >= 18, 2, 0))
        area = np.where(rng.random(count) < 0.25, rng.integers(3, size=count), area)
        trip = _chance(user, day // 4)
        away = trip < _AWAY
        city = np.where(away, trip / _AWAY * len(self.zones), people.city[user]).astype(np.int64)
        roams = away | (rng.random(count) < 0.12)
        elsewhere = any_neighbourhood(self.places, city, rng.random(count) ** 2)
        neighbourhood = np.where(roams, elsewhere, people.areas[user, area])

        local = day * DAY + hour * 3600 + rng.integers(3600, size=count)
        time = 2 * local - timezones.local_seconds(self.zones[city], local)
        place = self._choose(user, neighbourhood, time, None)
        at_home = ~away & ((hour < 9) | (hour >= 21)) & (rng.random(count) < _AT_HOME)
        return np.where(at_home & (people.home[user] >= 0), people.home[user], place), time

    def _walk_on(self, user: Array, last: Array, left: Array) -> tuple[Array, Array]:
        time = left + 600 + self.rng.gamma(2, 1500, len(user)).astype(np.int64)
        return self._choose(user, self.places.neighbourhood[last], time, last), time

    def _choose(self, user: Array, neighbourhood: Array, time: Array, last: Array | None) -> Array:
        rng, places, shape = self.rng, self.places, (len(user), _CHOICES)
        who, hood = user[:, None], neighbourhood[:, None]
        habit = rng.random((len(user), 1)) < _HABIT
        draw = np.where(habit, _chance(who, np.arange(_CHOICES)), rng.random(shape))
        ticket = self.first_ticket[hood] + (draw * self.ticket_counts[hood]).astype(np.int64)
        choices = self.tickets[ticket]

        local = timezones.local_seconds(self.zones[places.city[choices[:, 0]]], time)[:, None]
        weekend = ((local // DAY + 3) % 7 >= 5).astype(np.int8)
        category, age = places.category[choices], time[:, None] - self.opens[choices]
        score = self.log_busy[weekend, local % DAY // 3600, category]
        score += self.people.taste[who, category]
        score += 1.5 * (places.tribe[choices] == self.people.tribe[who])
        score += np.where(age < 0, -30, 1.5 * (age < 14 * DAY))
        if last is not None:
            score -= 2.2 * np.log(np.abs(self.km[choices] - self.km[last, None]) + 0.05)
            score -= 2.0 * (category == places.category[last, None]) + 30 * (
                choices == last[:, None]
            )
        # Gumbel noise turns the best score into a draw from the softmax.
        score -= np.log(rng.standard_exponential(shape, np.float32) + 1e-30)
        return choices[np.arange(len(user)), score.argmax(axis=1)]

    def _join_friends(self, user: Array, place: Array, time: Array, alone: Array) -> None:
        """Turn some one-stop outings into meeting a friend, a few minutes after they arrive."""
        at = np.flatnonzero(alone & (self.rng.random(len(user)) < _JOINS_FRIEND))
        circle = user[at] // CIRCLE * CIRCLE
        met = self.rng.integers(
            np.searchsorted(user, circle), np.searchsorted(user, circle + CIRCLE)
        )
        keep = (user[met] != user[at]) & (self.places.category[place[met]] != HOME)
        keep &= self.people.city[user[met]] == self.people.city[user[at]]
        at, met = at[keep], met[keep]
        place[at], time[at] = place[met], time[met] + self.rng.integers(20, 600, len(at))


def _chance(a: Array, b: Array) -> Array:
    """A number in [0, 1) that looks random but is always the same for the same pair."""
    mixed = (a.astype(np.uint64) << np.uint64(24)) + b.astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(11)) / 2**53
