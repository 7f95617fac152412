"""What the blend looks at. Stored weights are keyed by these names."""

from enum import IntEnum, auto


class _FromZero(IntEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class Signal(_FromZero):
    """One number for each candidate. Those before `DRAW` are logarithms."""

    NEAR = auto()  # distance from the anchor, on scales of 50 m and 1 km
    AREA = auto()
    AHEAD = auto()  # and from where the last hop, taken again, would lead
    SECOND_LAST = auto()  # distances from the user's own places
    THIRD_LAST = auto()
    FAVOURITE = auto()
    CLOSEST = auto()
    USUAL = auto()  # kernels over those places: always, at this hour, and lately
    HOURLY = auto()
    LATELY = auto()
    VISITORS = auto()
    LOYALTY = auto()  # check-ins per visitor
    BURST = auto()  # first visits, fading over hours, days and months
    TODAY = auto()
    TREND = auto()
    HABIT = auto()
    AGE = auto()
    IDLE = auto()
    HOUR = auto()  # the place's share of this hour and of this part of the week
    PART = auto()
    BLOCK = auto()  # how many places share its cell of 100 m and of 500 m
    DISTRICT = auto()
    GENRE_HOUR = auto()  # the category's share of this hour
    GENRE = auto()  # and of all check-ins
    MOVE = auto()  # and of moves from the last place's category
    TASTE = auto()  # the user's taste for it: in places tried, lately, at this hour, just now
    RECENT_TASTE = auto()
    HOURLY_TASTE = auto()
    JUST_HAD = auto()
    TRY_HOUR = auto()  # the category among first visits: at this hour, and after the last place's
    TRY_MOVE = auto()
    GENRE_PULL = auto()  # its visitors per place, check-ins per visitor, and how far they come
    GENRE_LOYALTY = auto()
    GENRE_DRAW = auto()
    PEERS = auto()  # visits by people who go where the user goes
    PEERS_NOW = auto()
    COMPANY = auto()  # and by people the user has been out with
    COMPANY_NOW = auto()
    ONWARD = auto()  # moves from the last place, to it, and about the user's other places
    INWARD = auto()
    RELATED = auto()
    KIN = auto()  # its latest visitors: how like the user, how near this hour, and how long ago
    CALLED_NOW = auto()
    CALLED_AGO = auto()
    DRAW = auto()  # how far people come for it
    WAIT = auto()  # and how long after their previous check-in
    BPR = auto()
    MGM = auto()
    FINE_MGM = auto()
    VISITS = auto()  # the user's own visits to it; zero for a new place
    SINCE = auto()
    AT_THIS_HOUR = auto()
    AFTER_LAST = auto()
    IS_LAST = auto()
    KNOWN = auto()


class Context(_FromZero):
    """One number for each query. It sets how much each signal counts."""

    ONE = auto()
    ANCHORED = auto()
    GAP = auto()  # since the last check-in
    MINUTES = auto()
    HOURS = auto()
    DAY = auto()
    EARLIER_GAP = auto()
    LAST_HOP = auto()
    HOUR_SINE = auto()
    HOUR_COSINE = auto()
    WEEKEND = auto()
    HISTORY = auto()
    NOVELTY = auto()  # the user's share of new places, usual hop and taste for popular places
    USUAL_HOP = auto()
    MAINSTREAM = auto()
    LAST_VISITORS = auto()
    LAST_DISTRICT = auto()
    LAST_VISITS = auto()
    LAST_ONWARD = auto()
    FROM_FAVOURITE = auto()
    HAS_GENRES = auto()
    TENURE = auto()
    USUAL_DRAW = auto()
    USUAL_AGE = auto()
    LAST_WAIT = auto()
    LAST_BURST = auto()
    NEAR_MASS = auto()  # how much there is to choose from, by each of these signals
    AREA_MASS = auto()
    USUAL_MASS = auto()
    BURST_MASS = auto()
    PEERS_MASS = auto()
    COMPANY_MASS = auto()
    ONWARD_MASS = auto()


SIGNAL_COUNT = len(Signal)
LOG_COUNT = int(Signal.DRAW)
DISCOVERY_COUNT = int(Signal.VISITS)
"""The signals that matter when every candidate is new to the user."""
CONTEXT_WIDTH = len(Context)
MASSES = CONTEXT_WIDTH - Context.NEAR_MASS
