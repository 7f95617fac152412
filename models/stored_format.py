"""The version of what is stored, in Redis and in a saved `Recommender`."""

FORMAT = 1
"""The version of the keys and of the bytes in them."""


class FormatError(ValueError):
    """Stored data that this release cannot read."""
