"""Moving events between records, when the merges among some ids have changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from flaneur.models.events.draft import Draft
from flaneur.models.users import merges
from flaneur.models.users.activity import line_of
from flaneur.models.users.merges import Link
from flaneur.models.users.user import User


def regroup(draft: Draft, users: Iterable[User], links: Mapping[str, Link]) -> None:
    """Replace all the merges that these users hold with `links`, which join no other users."""
    owners, groups = merges.owners(links), defaultdict[str, dict[str, Link]](dict)
    for user_id, link in links.items():
        groups[owners[user_id]][user_id] = link
    members = {user: [user.id, *merges.read_links(user.activity, user.id)] for user in users}
    for user, user_ids in members.items():
        if moving := {u: owners.get(u, u) for u in user_ids if owners.get(u, u) != user.id}:
            _hand_over(user, {user.source(u): draft.user(owner) for u, owner in moving.items()})
        merges.write_links(user.activity, user.id, {})
        for user_id, owner_id in moving.items():
            activity = draft.user(user_id).activity
            merges.write_owner(activity, None if owner_id == user_id else owner_id)
            activity.changed.add("owner")  # the old pointer may not have been read
            draft.owners[user_id] = owner_id
    for owner_id, group in groups.items():
        merges.write_links(draft.user(owner_id).activity, owner_id, group)


def _hand_over(user: User, targets: Mapping[str, User]) -> None:
    """Give the events of each of some sources to another user."""
    seconds = user.seconds()
    for name in set(user.activity.names).difference(merges.SECTIONS, ["checkin"]):
        for second, source, *fields in user.activity.take(name, lambda row: row[1] in targets):
            target = targets[source]
            target.activity.add(name, line_of(second, target.source(source or user.id), *fields))
            if name == "undo":
                target.restate(second, target.checkins(second))
    for second in seconds:
        staying = {}
        for (source, poi_id), position in user.checkins(second).items():
            if source in targets:
                target = targets[source]
                moved = {(target.source(source or user.id), poi_id): position}
                target.restate(second, moved | target.checkins(second))
            else:
                staying[source, poi_id] = position
        user.restate(second, staying)
    for target in targets.values():
        target.receive(user.received_ms)
