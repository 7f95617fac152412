"""The version of what is stored, in Redis and in a saved `Recommender`."""

FORMAT = 2
"""The version of the keys and of the bytes in them. Earlier ones are upgraded as they are read."""


class FormatError(ValueError):
    """Stored data that this release cannot read."""
