"""Each signal's formula for one place, in plain numpy, before any logarithm."""

from collections import Counter, defaultdict
from functools import cache
from types import SimpleNamespace

import numpy as np

from flaneur.models.taxonomy.tree import RHYTHM
from tests.models.algorithms.test_mgm import algorithm_1, equation_2
from tests.models.engine.support import DAY, HOUR
from tests.models.features.history import (
    hour_of_week,
    offsets_km,
    part_of_week,
    squared_km,
)

LONG_AGO = 60 * DAY
NOWHERE = np.array([1e3, 1e3])


def smoothed(seen, expected, prior):
    return (seen + prior) / (expected + prior)


def fade(seconds, scale):
    return 1 / (1 + np.abs(seconds) / scale) ** 2


def hours_apart(seconds):
    return np.abs((seconds / HOUR + 12) % 24 - 12)


def same_hour(seconds):
    return 1 / (1 + (hours_apart(seconds) / 2) ** 2)


def without_largest(amounts):
    return sum(amounts) - max(amounts, default=0)


def latest(items, count):
    """The last distinct items, newest first."""
    return list(dict.fromkeys(reversed(list(items))))[:count]


class Moment:
    """A user at an anchor at a time. `groups` gives each category's group in the tree."""

    def __init__(self, history, groups, user, time, anchor, gap, from_place=None):
        self.history, self.groups, self.user = history, groups, user
        self.time, self.anchor, self.town = time, anchor, anchor.town
        self.hour = hour_of_week(self.town, time)
        self.all = table = history.table.copy()
        table["category"] = [place.category or "" for place in table.place]
        table["group"] = [groups[place.category] for place in table.place]
        self.trusted = table[table.trust >= 0.25]
        self.at = {place: table[table.poi_id == place.poi_id] for place in history.places}
        self.visitors_of, self.links = cache(self._visitors_of), cache(self._links)

        own = table[table.user == user].sort_values("time", ascending=False, kind="stable")
        own["ago"] = time - own.time
        same_days = own.time.map(lambda t: hour_of_week(self.town, t) // 24) == self.hour // 24
        own["likeness"] = (same_hour(own.ago) - 1 / 37) * np.where(same_days, 1, 0.4)
        self.own, self.window = own, own[:100]
        self.recent = list(dict.fromkeys(self.window.place))[:32]
        self.counts = Counter(own.place[::-1])
        self.favourite = max(reversed(self.counts), key=self.counts.get, default=None)
        self.last, self.gap = from_place, gap
        is_there = self.recent and squared_km(self.recent[0], anchor) < 0.3**2
        if is_there and from_place in (None, self.recent[0]):
            self.last, self.gap = self.recent[0], min(gap, own.ago.iloc[0])

        self.peers = Counter()
        for place in self.recent:
            for peer in self.visitors_of(place).keys() - {user}:
                self.peers[peer] += 1 / np.sqrt(self.at[place].user.nunique() + 1)
        self.window_at = dict(list(self.window.groupby("place", sort=False)))
        self.trusted_by = dict(list(self.trusted.groupby("user")))
        self.moves = self.trusted[self.trusted.previous.notna() & (self.trusted.gap < 12 * HOUR)]

    def now(self, town):
        return self.history.clocks[town].read(self.time)

    def offset(self, place):
        return offsets_km(place, self.anchor) if place else NOWHERE

    def _visitors_of(self, place):
        """The latest 16, each with the time of their latest visit."""
        visits = self.at[place][self.at[place].trust >= 0.25]
        times = dict(zip(visits.user, visits.clock, strict=True))
        return {user: times[user] for user in latest(visits.user, 16)}

    def _links(self, place, onward):
        """The latest 16 (other place, person) that led from or to a place."""
        here, there = ("previous", "place") if onward else ("place", "previous")
        moves = self.moves[self.moves[here] == place]
        return latest(zip(moves[there], moves.user, strict=True), 16)

    def span_of(self, place):
        """When it was first and last visited, on its city's clock."""
        visits = self.at[place]
        times = [*visits.clock[:1], *visits.clock[visits.trust >= 0.25]]
        return min(times), max(times)

    def faded(self, place, weights, scale, until):
        """A visit after the last trusted one counts as made then."""
        visits = self.at[place][self.at[place].is_first]
        if visits.empty:
            return 0.0
        seen = self.span_of(place)[1]
        age = np.maximum(seen - visits.clock, 0) + (abs(until - seen) if until else 0)
        return (visits[weights] * np.exp(-age / scale)).sum()


def distance(m, place):
    def apart(position):
        return min(((m.offset(place) - position) ** 2).sum(), 2500)

    others = m.recent[1:] if m.recent[:1] == [m.last] else m.recent
    second, third = (m.offset(each) for each in [*others, m.favourite, m.favourite][:2])
    visits = [m.window_at[other] for other in others]
    squares = np.array([apart(m.offset(other)) for other in others])
    squared = squared_km(place, m.anchor)

    def near(weigh):
        return 0.01 + sum(weigh(v) / (d + 0.05) for v, d in zip(visits, squares, strict=True))

    def mgm(radius_km, room):
        if not m.counts:
            return 0
        points = np.array([(each.lat, each.lon) for each in m.counts])
        centres = algorithm_1(points, np.array(list(m.counts.values())), radius_km, 0.02)
        return max(equation_2(centres[:room], np.array([[place.lat, place.lon]] * 2), 0.2)[0], -6)

    return {
        "from_anchor": min(squared, 2500) + 0.001,
        "from_anchor_area": min(squared, 100**2) + 1,
        "too_far": 10 * np.log(max(np.sqrt(squared) / 100, 1)),
        "from_ahead": apart(-second) + 0.01,
        "from_second_last": apart(second) + 0.01,
        "from_third_last": apart(third) + 0.01,
        "from_favourite": apart(m.offset(m.favourite)) + 0.01,
        "from_closest": min(squares, default=2500) + 0.0025,
        "near_usual": near(lambda v: np.sqrt(len(v))),
        "near_at_this_hour": near(lambda v: v.likeness.sum()),
        "near_lately": near(lambda v: fade(v.ago, DAY).sum()),
        "mgm": mgm(15, 50),
        "fine_mgm": mgm(1, 6),
    }


def popularity(m, place):
    visits, now = m.at[place], m.now(place.town)
    visitors = visits.visitor.sum()
    born, seen = m.span_of(place) if len(visits) else (now - 14 * DAY,) * 2
    return {
        "visitors": visitors + 1,
        "loyalty": (visits.credit.sum() + 1) / (visitors + 1),
        "burst": m.faded(place, "trust", HOUR, now) + 0.05,
        "today": m.faded(place, "trust", 16 * HOUR, now) + 0.1,
        "trend": m.faded(place, "trust", 7 * DAY, now) + 0.15,
        "habit": m.faded(place, "credit", 60 * DAY, now) + 0.2,
        "age": min(abs(now - born) / DAY, 365) + 1,
        "idle": min(abs(now - seen) / HOUR, 180 * 24) + 0.05,
        "draw": visits.draw.sum() / (visitors + 2),
        "wait": visits.wait.sum() / (visitors + 2),
    }


@cache
def share(m, column, value):
    return m.all.credit[m.all[column] == value].sum() / (m.all.credit.sum() + 1) + 0.0005


def categories(m, place):
    def totals(visits):
        sums = visits[["credit", "visitor", "draw"]].sum()
        return SimpleNamespace(**sums, places=visits.place.nunique())

    own, every = totals(m.all[m.all.category == (place.category or "")]), totals(m.all)
    pull = (every.visitor + 1) / (every.places + 1)
    loyalty = (every.credit + 1) / (every.visitor + 1)
    usual_draw = own.visitor * every.draw / (every.visitor + 1)
    usual_visitors = (own.visitor + pull) / (own.places + 1)
    return {
        "category_share": share(m, "category", place.category or ""),
        "category_pull": smoothed(own.visitor / pull, own.places, 5),
        "category_loyalty": smoothed(own.credit / loyalty, own.visitor, 5),
        "category_draw": (own.draw - usual_draw) / (own.visitor + 5),
        "standing": (m.at[place].visitor.sum() + 1) / (usual_visitors + 1),
    }


def time_of_day(m, place, checking_in):
    every, visits = m.all, m.at[place]
    alike = every.category == (place.category or "")

    def lift(amounts, when, prior):
        usual = (amounts[when].sum() + 1) / (amounts.sum() + 1)
        return smoothed(amounts[when & alike].sum() / usual, amounts[alike].sum(), prior), usual

    category_hour, hour_share = lift(every.credit, every.hour == m.hour, 200)
    apart, same_days = hours_apart((visits.hour - m.hour) * HOUR), visits.hour // 24 == m.hour // 24
    around = (apart == 0).sum() + ((apart <= 1) & same_days).sum()
    credit, mean_credit = visits.credit.sum(), visits.credit.sum() / max(len(visits), 1)
    in_part = (visits.slot == part_of_week(m.town, m.time)).sum()
    credit, mean_credit = credit * mean_credit, mean_credit**2
    this_hour = mean_credit * around / (5 * hour_share)
    about_now = hours_apart((every.hour - m.hour) * HOUR) <= 1
    rhythm = RHYTHM[m.groups[place.category], [m.hour % 24, (m.hour + 1) % 24]]
    odds = 1 if place.hours or checking_in else rhythm.max()
    return {
        "category_hour": category_hour,
        "first_visit_hour": lift(every.visitor, about_now, 30)[0],
        "place_hour": (this_hour + 10 * category_hour) / (credit + 10),
        "place_part": smoothed(28 * mean_credit * in_part, credit, 20),
        "likely_shut": -np.log(min(odds / 0.25, 1)) / (1 + around / 5),
    }


def taste(m, place):
    category, group = place.category, m.groups[place.category]
    alike, akin = m.window.category == category, (m.window.group == group) & bool(group)
    tried = sum(each.category == category for each in m.counts) * bool(category)
    tried_akin = sum(m.groups[each.category] == group for each in m.counts) * bool(group)
    just_now = fade(m.window.ago, 3 * HOUR)
    return {
        "taste": smoothed(tried / share(m, "category", category or ""), len(m.counts), 30),
        "group_taste": smoothed(tried_akin / share(m, "group", group), len(m.counts), 30),
        "recent_taste": (0.93 ** np.flatnonzero(alike)).sum() + 0.3,
        "hourly_taste": m.window.likeness[alike].sum() + 0.3,
        "just_had": just_now[alike].sum() + 0.1,
        "group_just_had": just_now[akin].sum() + 0.1,
    }


def co_visits(m, place):
    slow, fast = [], []
    for peer, weight in m.peers.items():
        visits = m.trusted_by[peer]
        if place in (places := latest(visits.place, 12)):
            ago = m.now(m.town) - dict(zip(visits.place, visits.clock, strict=True))[place]
            slow.append(weight * fade(ago, 30 * DAY))
            fast.append(weight * fade(ago, HOUR if place == places[0] else HOUR / 4))
    visitors = m.visitors_of(place)
    ago = m.now(place.town) - np.array(list(visitors.values()))
    kinship = without_largest([m.peers[each] ** 2 for each in visitors]) * 10 / (len(m.recent) + 5)
    return {
        "peers": without_largest(slow) + 0.1,
        "peers_now": without_largest(fast) + 0.01,
        "kinship": (kinship + 0.05) / (len(ago) + 1),
        "visitors_hour": (same_hour(ago).sum() + 0.3) / (len(ago) + 1),
        "visitors_ago": (np.sqrt(np.abs(ago)).mean() if len(ago) else 1000) + 300,
    }


def transitions(m, place):
    def by_others(sources):
        shares = defaultdict(float)
        for source, onward, weight in sources:
            for other, person in m.links(source, onward):
                shares[person] += weight * (other == place)
        return without_largest(shares.values()) + 0.5

    def lift(moves, usual, prior):
        moves = moves[[bool(m.last) and p.category == m.last.category for p in moves.previous]]
        return smoothed(moves.trust[moves.category == kind].sum() / usual, moves.trust.sum(), prior)

    kind = place.category or ""
    others = [(i, each) for i, each in enumerate(m.recent[:6]) if each != m.last]
    to_new = m.moves[m.moves.is_first & (m.moves.gap < 3 * HOUR)]
    of_new = m.all.visitor[m.all.category == kind].sum() / (m.all.visitor.sum() + 1) + 0.0005
    return {
        "onward": by_others([(m.last, True, 1)]),
        "inward": by_others([(m.last, False, 1)]),
        "related": by_others((p, way, 4 / (4 + i)) for i, p in others for way in (True, False)),
        "category_next": lift(m.moves, share(m, "category", kind), 100),
        "first_visit_next": lift(to_new, of_new, 50),
    }


def revisits(m, place):
    places, ago = list(m.own.place), m.own.ago.to_numpy()
    before, two_before = [*places[1:], None][: len(ago)], [*places[2:], None, None][: len(ago)]
    here = np.array([each == place for each in places], bool)
    gap = ago[0] if len(ago) else LONG_AGO
    weight = here * np.exp(-(ago - gap) / (30 * DAY))
    on_time = weight * np.exp(-hours_apart(ago) / 1.5)
    ratio = (np.diff(ago) + 600) / (gap + 600)
    such_gap = np.append(np.minimum(ratio, 1 / ratio), 0)[: len(ago)]
    second_last = [*places, None, None][int(places[:1] == [m.last])]
    kind = m.last and m.last.category
    after_last = here & np.array([bool(each) and each == m.last for each in before], bool)
    after_two = after_last & np.array([each == second_last for each in two_before], bool)
    after_kind = np.array([bool(kind and each) and each.category == kind for each in before], bool)
    since = min([*ago[here], LONG_AGO])
    usual = (ago[here].max() - since) / (here.sum() - 1) if here.sum() > 1 else since
    return {
        "own_visits": 1 + here.sum(),
        "own_recency": (LONG_AGO + HOUR) / (since + HOUR),
        "own_overdue": (since + HOUR) / (usual + HOUR),
        "own_hour": 1 + 4 * m.own.likeness[here].sum(),
        "own_after_last": 1 + after_last.sum(),
        "own_after_last_two": 1 + after_two.sum(),
        "own_after_category": 1 + 3 * weight[after_kind].sum(),
        "own_after_such_gap": 1 + 10 * (weight * such_gap).sum(),
        "own_decayed": 1 + 10 * weight.sum(),
        "own_on_time": 1 + 20 * on_time.sum(),
        "own_weekday": 1 + 20 * on_time[np.round(ago / DAY) % 7 == 0].sum(),
        "own_routine": 1 + 30 * ((on_time + 0.1 * weight) * (such_gap + 0.1))[after_last].sum(),
        "own_today": 1 + 10 * fade(ago[here], 12 * HOUR).sum(),
        "is_known": here.any(),
        "is_last": place == m.last,
        "is_second_last": [place] == m.recent[1:2],
    }
