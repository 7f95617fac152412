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
    has_tags: bool = False
    """Its records are free tags, so a column may have any name and ids may be missing."""


LAYOUTS = [
    Layout("Foursquare", foursquare.fits, foursquare.place),
    Layout("Yelp", yelp.fits, yelp.place),
    Layout("Overture", overture.fits, overture.place),
    Layout("OpenStreetMap", openstreetmap.fits, openstreetmap.place, has_tags=True),
]
