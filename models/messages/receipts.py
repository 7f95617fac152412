"""Receipts in the forms that callers give them."""

import re
from collections.abc import Sequence

from flaneur.models.messages.base import Receipt

RECEIPT_PATTERN = r"^(places:)?([0-9]{1,9}):([0-9]{1,18})$"


def receipt_from_text(text: str) -> Receipt:
    """A receipt as a flag or a URL carries it."""
    if not (match := re.fullmatch(RECEIPT_PATTERN, text)):
        raise ValueError("write PARTITION:OFFSET, such as 2:1507, or places:2:1507 for a place")
    topic, partition, offset = match.groups()
    return Receipt(
        partition=int(partition), offset=int(offset), topic="places" if topic else "checkins"
    )


def awaited(after: Receipt | Sequence[Receipt] | None) -> Sequence[Receipt]:
    """A query's `after`, as a sequence."""
    return (after,) if isinstance(after, Receipt) else after or ()
