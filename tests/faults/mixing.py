"""Every other type of event, mixed into check-ins so that the same visits stand in the end."""

from collections import Counter
from datetime import datetime

from tests.models.engine.streams import FEEDBACK, identity, undo


def mix_in_other_events(checkins, rng):
    """Alter and extend the list. Returns the duplicate places, and some events to be erased."""
    size, taken, lists = len(checkins), set(map(identity, checkins)), Counter()
    originals = {each["poi_id"]: f"twin of {each['poi_id']}" for each in rng.sample(checkins, 3)}
    erased = []
    for index in rng.sample(range(size), size // 10):
        checkin = checkins[index]
        user, place = checkin["user_id"], checkin["poi_id"]
        second = int(datetime.fromisoformat(checkin["timestamp"]).timestamp())
        about = {"user_id": user, "timestamp": second}
        match rng.choices(["feedback", "shown", "tastes", "merge", "undo"], [4, 8, 1, 2, 1])[0]:
            case "feedback":
                given = {"type": rng.choice(FEEDBACK), "poi_id": place, **about}
                checkins += [given, undo(given)] if rng.random() < 0.1 else [given]
            case "shown" if lists[user] < 8:
                lists[user] += 1
                checkins.append({"type": "shown", "poi_ids": [place, "another"], **about})
            case "tastes":
                checkins.append({"type": "tastes", "categories": [place], **about})
            case "merge":
                checkins[index] = checkin | {"user_id": f"phone of {user}"}
                checkins.append(
                    about | {"type": "merge", "user_id": f"phone of {user}", "into": user}
                )
            case "undo" if identity(wrong := checkin | {"timestamp": second + 1}) not in taken:
                checkins += [wrong, undo(wrong)]
    for checkin in rng.sample(checkins[:size], 5):
        gone = checkin | {"user_id": f"gone {len(erased)}"}
        erased += [gone, gone | {"type": "like"}, {"type": "forget", "user_id": gone["user_id"]}]
    for index, checkin in enumerate(checkins[:size]):
        if checkin["poi_id"] in originals and index % 2:
            checkins[index] = checkin | {"poi_id": originals[checkin["poi_id"]]}
    return {twin: place for place, twin in originals.items()}, erased
