"""`tastes`: the categories that a user says they like, and do not. The latest stands."""

from collections.abc import Mapping

from flaneur.models.events.types.base import EventType
from flaneur.models.users.activity import Activity, Row, line_of, parse


class Tastes(EventType):
    fields = ("categories", "exclude_categories")

    def trim(self, lines: list[bytes]) -> list[bytes]:
        """Each merged id keeps its own, which it takes along if an earlier merge arrives."""
        sources = (row[1] for row in parse(lines))
        return sorted(dict(zip(sources, lines, strict=True)).values())

    def in_force(self, activity: Activity, originals: Mapping[str, str]) -> list[Row]:
        return sorted(activity.rows(self.name), key=lambda row: line_of(row[0], *row[2:]))[-1:]
