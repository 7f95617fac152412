"""Whether a place may be shown: the rules behind a row's `kind`."""

from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array, kernel, lean
from flaneur.models.geo.distance import NOWHERE
from flaneur.models.places.arrays import DESTINATION, ERRAND, PRIVATE, UNAVAILABLE
from flaneur.models.places.categories import Categories
from flaneur.models.places.fields import CATEGORY, CITY, UNSET
from flaneur.models.places.fields.store import FieldStore
from flaneur.models.places.naming import Numbering

SAFE_VISITORS = 3
"""With fewer visitors, a place outside the catalogue may be somebody's home."""
REGULAR_VISITS = 3
AGREEING_VISITORS = 6
"""A place's text for its city is agreed if the catalogue or this many visitors give it."""
PRIVATE_SHARE = 3
"""A listed place with no category is private if one visitor in this many says so."""

VISIBILITY = np.dtype(
    [
        ("regulars", "<i4"),  # visitors who have been `REGULAR_VISITS` times
        ("kind", "i1"),  # once it has the visitors that it needs
        ("listed", "?"),
        ("deleted", "?"),
        ("private", "?"),
        ("public", "?"),  # its category is known to be public
        ("contested", "?"),  # whether it is private depends on how many visitors it has
        ("city_agreed", "?"),
        ("unparsed_hours", "?"),
    ],
    align=True,
)


def judge(
    fields: FieldStore, categories: Categories, places: Array, rows: Array, texts: Array
) -> Array:
    """The `VISIBILITY` of places with these rows and category texts, but for their regulars."""
    rules, distinct = np.zeros(len(places), VISIBILITY), Numbering[str | None]()
    numbers = distinct.of(texts.tolist())
    labels = map(categories.label_of, distinct)
    traits = np.array([(each.errand, each.private, each.known) for each in labels], bool)
    errand, rules["private"], rules["public"] = traits[numbers].T
    rules["listed"], rules["city_agreed"] = fields.listed[places], _agreed(fields, places)
    for at in fields.votes.polls[CATEGORY].disputed[places].nonzero()[0].tolist():
        _heed_reports(fields, categories, int(places[at]), rules[at])
    gone = rows["lat"] == NOWHERE
    if np.count_nonzero(rules["listed"]):
        gone |= _heed_catalogue(fields, places, rules)
    kinds = np.where(rules["private"], PRIVATE, np.where(errand, ERRAND, DESTINATION))
    rules["kind"] = np.where(gone, UNAVAILABLE, kinds)
    return rules


def _heed_reports(fields: FieldStore, categories: Categories, place: int, rule: Any) -> None:
    """Where the catalogue does not say, a private category counts though it has not won."""
    if fields.catalogue["category"][place] or fields.catalogue["private"][place] != UNSET:
        return
    if votes := fields.votes.private_votes(place, categories.is_private):
        rule["contested"] = rule["listed"]
        is_enough = PRIVATE_SHARE * votes >= fields.votes.visitors[place]
        rule["private"] = is_enough or not rule["listed"]


def _heed_catalogue(fields: FieldStore, places: Array, rules: Array) -> Array:
    """Apply its flags. Marks the places that are deleted, closed or duplicates."""
    rules["deleted"] = fields.flagged("deleted", places)
    rules["private"] = (rules["private"] | fields.flagged("private", places)) & ~rules["deleted"]
    rules["city_agreed"] |= fields.catalogue["city"][places].astype(np.bool_)
    gone = rules["deleted"] | fields.flagged("closed", places)
    for at in fields.catalogue["same_as"][places].nonzero()[0].tolist():
        gone[at] |= fields.poi_ids[places[at]] in fields.originals
    return gone


def stale(rules: Array, fields: FieldStore, visits: Array, first: Array) -> tuple[Array, Array]:
    """Of the places visited, those whose city text has become agreed, and those still contested."""
    unagreed, contested = _undecided(rules, fields.votes.visitors, visits, first)
    if len(unagreed):
        unagreed = np.unique(unagreed[fields.votes.polls[CITY].winner[unagreed].astype(np.bool_)])
    return unagreed[_agreed(fields, unagreed)] if len(unagreed) else unagreed, contested


@kernel
def _undecided(rules: Array, visitors: Array, visits: Array, first: Array) -> tuple[Array, Array]:
    places = visits["place"]
    unagreed, contested = np.empty_like(first), np.empty_like(first)
    for i, place in enumerate(places):
        unagreed[i] = visitors[place] >= AGREEING_VISITORS and not rules[place].city_agreed
        contested[i] = first[i] and rules[place].contested
    return places[unagreed], places[contested]


def _agreed(fields: FieldStore, places: Array) -> Array:
    """Whether enough visitors agree on each place's city text."""
    poll, visitors = fields.votes.polls[CITY], fields.votes.visitors
    if not np.count_nonzero(agreed := visitors[places] >= AGREEING_VISITORS):
        return agreed
    agreed &= poll.winner[places].astype(np.bool_)
    for at in (agreed & poll.disputed[places]).nonzero()[0].tolist():
        place = int(places[at])
        tally, winner = poll.tally(place, int(visitors[place])), poll.winner[place].casefold()
        votes = sum(n for text, n in tally.items() if text and text.casefold() == winner)
        agreed[at] = votes >= AGREEING_VISITORS
    return agreed


@lean
def gain_regulars(rules: Array, visits: Array, history: Array) -> None:
    for i in range(len(visits)):
        if history[i].repeats == REGULAR_VISITS - 1:
            rules[visits[i].place].regulars += 1


@lean
def update_kinds(rows: Array, rules: Array, places: Array, min_visitors: int) -> None:
    """Hold back each place outside the catalogue that has too few visitors, or let it go."""
    for place in places:
        row, rule = rows[place], rules[place]
        # The totals settle all but two visitors with four check-ins. They come first because
        # `regulars` is only an estimate in data from format 1.
        has_regular = row.checkins > (REGULAR_VISITS - 1) * row.visitors or (
            row.checkins - row.visitors >= REGULAR_VISITS - 1 and rule.regulars > 0
        )
        safe = row.visitors >= SAFE_VISITORS or (rule.public and not has_regular)
        shown = rule.listed or (safe and row.visitors >= min_visitors)
        row.kind = rule.kind if shown else max(rule.kind, PRIVATE)
