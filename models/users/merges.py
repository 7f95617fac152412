"""Which ids are one user.

Each id has at most one merge, so the merges of a group lead to one id, its owner. The owner's
record holds all their events and merges. Every other id's record holds only the owner's id.
"""

from collections.abc import Mapping
from typing import NamedTuple

from flaneur.models.users import record as h
from flaneur.models.users.activity import Activity, line_of
from flaneur.models.users.visits import header_word

SECTIONS = ("merge", "owner")
"""The sections that say who is who. They never expire."""


class Link(NamedTuple):
    """One id's merge. Of two, the smaller wins."""

    time_ms: int
    into: str
    since_ms: int
    """Its time, or when it was received if that was earlier."""


def read_links(activity: Activity, owner_id: str) -> dict[str, Link]:
    return {source or owner_id: Link(*link) for _, source, *link in activity.rows("merge")}


def write_links(activity: Activity, owner_id: str, links: Mapping[str, Link]) -> None:
    lines = [
        line_of(link.time_ms // 1000, "" if user_id == owner_id else user_id, *link)
        for user_id, link in links.items()
    ]
    activity.replace("merge", sorted(lines))


def owner_of(record: bytes | None) -> str | None:
    """The id that a record points to, if it is a merged id's."""
    return read_owner(Activity(record)) if record and not header_word(record, h.RECENT) else None


def read_owner(activity: Activity) -> str | None:
    return activity.rows("owner")[0][1] if "owner" in activity else None


def write_owner(activity: Activity, owner_id: str | None) -> None:
    activity.replace("owner", [line_of(0, owner_id)] if owner_id else [])


def owners(links: Mapping[str, Link]) -> dict[str, str]:
    """Where each linked id's merges end. A cycle ends at the id whose merge is the latest."""
    found: dict[str, str] = {}
    for start in links:
        path: dict[str, None] = {}
        at = start
        while at in links and at not in found and at not in path:
            path[at], at = None, links[at].into
        if at in path:
            cycle = list(path)[list(path).index(at) :]
            owner = max(cycle, key=lambda each: (links[each].time_ms, each))
        else:
            owner = found.setdefault(at, at)
        found |= dict.fromkeys(path, owner)
    return found


def connected(user_id: str, links: Mapping[str, Link]) -> set[str]:
    """The ids that these links join to one, in either direction, and itself."""
    found = {user_id: user_id} | owners(links)
    return {member for member, owner in found.items() if owner == found[user_id]}
