"""Which place each duplicate stands for, once chains and cycles of `same_as` are followed."""

from collections import defaultdict
from collections.abc import Mapping


class Duplicates:
    """A chain ends at the first place that names no other. A cycle keeps its smallest id."""

    def __init__(self) -> None:
        self.originals: dict[str, str] = {}
        """For each duplicate, the id at the end of its chain. That place may not be known yet."""
        self._named: dict[str, str] = {}
        self._named_by: defaultdict[str, set[str]] = defaultdict(set)

    def update(self, same_as: Mapping[str, str | None]) -> list[str]:
        """Take in what these places now name, and return the ids whose chains were affected."""
        affected = [poi_id for poi_id, to in same_as.items() if to != self._named.get(poi_id)]
        for poi_id in affected:
            self._point(poi_id, same_as[poi_id])
        pending = set(affected)
        for poi_id in affected:  # grows as it goes
            earlier = self._named_by.get(poi_id, set()) - pending
            pending |= earlier
            affected += earlier
        for poi_id in affected:
            self._follow(poi_id, pending)
        return affected

    def _point(self, poi_id: str, to: str | None) -> None:
        if was := self._named.pop(poi_id, None):
            self._named_by[was].remove(poi_id)
            if not self._named_by[was]:
                del self._named_by[was]
        if to:
            self._named[poi_id] = to
            self._named_by[to].add(poi_id)

    def _follow(self, poi_id: str, pending: set[str]) -> None:
        path: dict[str, int] = {}
        while poi_id in pending and poi_id not in path:
            path[poi_id] = len(path)
            poi_id = self._named.get(poi_id, poi_id)
        cycle = list(path)[path.get(poi_id, len(path)) :]
        target = min(cycle) if cycle else self.originals.get(poi_id, poi_id)
        pending.difference_update(path)
        self.originals.update(dict.fromkeys(path, target))
        self.originals.pop(target, None)
