"""Format 1 kept each field of a place from its earliest check-in, and did not say who agreed.

Every visitor counts as having voted for that value.
"""

from typing import Any

import numpy as np

from flaneur.models.places.fields import (
    FIELDS,
    NAME,
    POSITION,
    REPORTED,
    UNSET,
    pack_positions,
)
from flaneur.models.places.fields.votes import Votes

_OBSERVED, _LISTED = range(2)


def split_fields(snapshot: dict[str, Any]) -> None:
    """The tables by place and source become the catalogue's columns, and polls."""
    size, visitors = len(snapshot["poi_ids"]), snapshot["place.visitors"]
    labels = np.array(snapshot.pop("labels"), object)[snapshot.pop("label_codes")]
    texts = np.empty((size, 2, POSITION), object)
    texts[:, :, :NAME] = labels.reshape(size, 2, NAME)
    texts[:, :, NAME] = np.array(snapshot.pop("names"), object).T
    positions = snapshot.pop("positions")
    columns = [*np.moveaxis(texts, 2, 0), pack_positions(positions[..., 0], positions[..., 1])]
    snapshot["listed"], closed, private = snapshot.pop("flags").T.copy()
    del snapshot["since"]

    votes, everywhere = Votes(), np.arange(size)
    votes.clear(everywhere, size)
    votes.visitors[:size] = visitors
    for poll, column in zip(votes.polls, columns, strict=True):
        poll.open(everywhere, column[:, _OBSERVED])
    snapshot |= votes.save(size)

    catalogue = {
        **{field.name: each[:, _LISTED] for field, each in zip(REPORTED, columns, strict=True)},
        "closed": np.where(closed, True, UNSET),
        "private": np.where(private, True, UNSET),
    }
    for field in FIELDS:
        if field.name in catalogue:
            column = catalogue[field.name].astype(field.dtype)
            snapshot |= field.save(column, f"catalogue.{field.name}")
    # Where the totals allow that somebody has been three times, privacy supposes so.
    snapshot["regulars"] = (snapshot["place.checkins"] - visitors >= 2).astype(np.int32)
