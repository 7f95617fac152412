"""Streams that mix all events, and what they come to, worked out with none of the engine's code."""

import json
import random
from collections import defaultdict
from datetime import datetime

from tests.models.engine.support import HOUR, MONDAY, at

FEEDBACK = ("like", "save", "click", "dislike")
KINDS = ("Bar", "Park", "Museum")


def event(kind, user, place=None, seconds=0, **fields):
    message = {"type": kind, "user_id": user, "timestamp": MONDAY + seconds} | fields
    return message | ({"poi_id": place} if place else {})


def merge(user, into, seconds=0):
    return event("merge", user, None, seconds, into=into)


def undo(message):
    named = {name: message[name] for name in ("user_id", "poi_id", "timestamp")}
    return {"type": "undo", **named, "of": message.get("type", "checkin")}


def catalogue(places):
    return [{"poi_id": f"p{n}", "category": KINDS[n % 3], **at(north_km=n)} for n in range(places)]


def mixed_stream(seed, size, users=6, places=8, moments=12, merges=4):
    """So few users, places and seconds that events often collide once they are corrected."""
    rng = random.Random(seed)

    def user():
        return f"u{rng.randrange(users)}"

    def place():
        return f"p{rng.randrange(places)}"

    def one(kind):
        fields = {
            "shown": {"poi_ids": [place(), place()], "variant": rng.choice("ab")},
            "tastes": {"categories": rng.sample(KINDS, 2)},
            "undo": {"poi_id": place(), "of": rng.choice(["checkin"] * 3 + ["like"])},
            "merge": {"into": user()},
        }.get(kind, {"poi_id": place()})
        return event(kind, user(), None, rng.randrange(moments) * 5 * HOUR, **fields)

    kinds = rng.choices(["checkin", *FEEDBACK, "undo"], [12, 2, 1, 1, 1, 2], k=size)
    stream = list(map(one, [*kinds, *["shown", "tastes"] * users, *["merge"] * merges]))
    single = [each for each in stream if each["type"] in ("checkin", *FEEDBACK)]
    stream += map(undo, rng.sample(single, len(single) // 10))
    rng.shuffle(stream)
    return stream


def owners(stream):
    """Whose each id's events are: its earliest merge leads on, and a cycle's latest does not."""
    links = {}
    for each in stream:
        if each.get("type") == "merge" and each["into"] != each["user_id"]:
            link = each["timestamp"], each["into"]
            links[each["user_id"]] = min(link, links.get(each["user_id"], link))

    def owner(user):
        path = []
        while user in links and user not in path:
            path.append(user)
            user = links[user][1]
        cycle = path[path.index(user) :] if user in path else []
        return max(cycle, key=lambda each: (links[each][0], each), default=user)

    return {user: owner(user) for user in links}


def corrected(stream, same_as=None):
    """The distinct events of a stream that was right from the start, with no undo or merge."""
    stream = list(stream)
    owner, same_as = owners(stream), same_as or {}
    events, undone, tastes = {}, set(), defaultdict(list)
    for given in stream:
        each = {"type": "checkin"} | given
        each["user_id"] = owner.get(each["user_id"], each["user_id"])
        if "poi_id" in each:
            each["poi_id"] = same_as.get(each["poi_id"], each["poi_id"])
        if "poi_ids" in each:
            each["poi_ids"] = [same_as.get(place, place) for place in each["poi_ids"]]
        if each["type"] == "undo":
            undone.add(identity(each | {"type": each.get("of", "checkin")}))
        elif each["type"] == "tastes":
            tastes[each["user_id"]].append(each)
        elif each["type"] != "merge":
            events.setdefault(identity(each), each)
    latest = [max(each, key=identity) for each in tastes.values()]
    return [each for key, each in events.items() if key not in undone] + latest


def identity(message):
    stamp = message["timestamp"]
    second = int(datetime.fromisoformat(stamp).timestamp() if isinstance(stamp, str) else stamp)
    rest = [message.get(name) for name in ("poi_ids", "categories", "variant")]
    about = message.get("poi_id") or json.dumps(rest)
    return message.get("type", "checkin"), message["user_id"], second, about


def standing(exported):
    """The identities of an export's events, less its corrections."""
    return sorted(identity(each) for each in exported if each.get("type") not in ("undo", "merge"))
