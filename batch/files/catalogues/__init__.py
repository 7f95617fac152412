"""Catalogues in their publishers' layouts. Each turns a record into a place's usual columns."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from flaneur.batch.files.catalogues import foursquare, openstreetmap, overture, yelp


class Layout(NamedTuple):
    publisher: str
    fits: Callable[[Collection[str]], bool]
    """Takes the names of a file's columns."""
    place: Callable[[dict[str, Any]], dict[str, Any] | None]
    """Gives None for a record that is not a place."""
    copied: tuple[str, ...] = ("private", "same_as", "deleted")
    """Columns that a user may have added to the publisher's."""
    may_lack_ids: bool = False


LAYOUTS = [
    Layout("Foursquare", foursquare.fits, foursquare.place),
    Layout("Yelp", yelp.fits, yelp.place),
    Layout("Overture", overture.fits, overture.place),
    Layout("OpenStreetMap", openstreetmap.fits, openstreetmap.place, (), may_lack_ids=True),
]
