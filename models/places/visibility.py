"""Whether a place may be shown: the rules behind a row's `kind`."""

import numpy as np

from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo.distance import NOWHERE
from flaneur.models.places.arrays import DESTINATION, ERRAND, PRIVATE, UNAVAILABLE
from flaneur.models.places.categories import Categories
from flaneur.models.places.fields import CATEGORY, CITY
from flaneur.models.places.fields.store import FieldStore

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
    rules, catalogue = np.zeros(len(places), VISIBILITY), fields.catalogue
    labels = {text: categories.label_of(text) for text in set(texts.tolist())}
    numbers = {text: number for number, text in enumerate(labels)}
    traits = np.array([(each.errand, each.private, each.known) for each in labels.values()], bool)
    errand, private, rules["public"] = traits[list(map(numbers.__getitem__, texts.tolist()))].T
    rules["listed"], rules["deleted"] = fields.listed[places], fields.flagged("deleted", places)

    categorised, said = catalogue["category"][places].astype(np.bool_), catalogue["private"][places]
    open_to_reports = ~categorised & (said < 0) & fields.votes.polls[CATEGORY].disputed[places]
    for at in open_to_reports.nonzero()[0].tolist():
        place = int(places[at])
        votes = fields.votes.private_votes(place, categories.is_private)
        if votes and fields.listed[place]:
            rules["contested"][at] = True
            private[at] = PRIVATE_SHARE * votes >= fields.votes.visitors[place]
        elif votes:
            private[at] = True
    rules["private"] = (private | (said > 0)) & ~rules["deleted"]

    gone = rules["deleted"] | fields.flagged("closed", places) | (rows["lat"] == NOWHERE)
    for at in catalogue["same_as"][places].nonzero()[0].tolist():
        gone[at] |= fields.poi_ids[places[at]] in fields.originals
    rules["kind"] = np.where(errand, ERRAND, DESTINATION)
    rules["kind"][rules["private"]] = PRIVATE
    rules["kind"][gone] = UNAVAILABLE
    rules["city_agreed"] = catalogue["city"][places].astype(np.bool_) | _agreed(fields, places)
    return rules


def stale(rules: Array, fields: FieldStore, places: Array, first: Array) -> Array:
    """Those of these visits' places whose `VISIBILITY` may change though their fields do not."""
    unagreed = places[~rules["city_agreed"][places]]
    unagreed = np.unique(unagreed[fields.votes.polls[CITY].winner[unagreed].astype(np.bool_)])
    contested = places[first & rules["contested"][places]]
    return np.concatenate((unagreed[_agreed(fields, unagreed)], contested))


def _agreed(fields: FieldStore, places: Array) -> Array:
    """Whether enough visitors agree on each place's city text."""
    poll, visitors = fields.votes.polls[CITY], fields.votes.visitors
    agreed = (visitors[places] >= AGREEING_VISITORS) & poll.winner[places].astype(np.bool_)
    for at in (agreed & poll.disputed[places]).nonzero()[0].tolist():
        place = int(places[at])
        tally, winner = poll.tally(place, int(visitors[place])), poll.winner[place].casefold()
        votes = sum(n for text, n in tally.items() if text and text.casefold() == winner)
        agreed[at] = votes >= AGREEING_VISITORS
    return agreed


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
