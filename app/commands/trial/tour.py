"""The demo's story: one user's list, their next check-in, the list after it, and a day out."""

import time
from datetime import datetime, timedelta
from typing import Any

import click

from flaneur.commands.reading import printable
from flaneur.commands.usage.display import show, show_plan
from flaneur.models.messages.replies import Item
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.client.blocking import Client

_SAMPLED_USERS = 2000
_ENOUGH_PLACES = 25
_LATER = timedelta(hours=1)


def tour(settings: Settings) -> None:
    """Tell the story on a namespace whose workers are running and up to date."""
    if (chosen := _choose_user(settings)) is None:
        click.echo("\nThere are no check-ins, so there is nobody to recommend to.")
        return
    user_id, user = chosen
    last = user["visits"][0]
    _heading(
        f"User {user_id} has {user['checkins']:,} check-ins at {user['distinct_places']:,} places. "
        "The latest:"
    )
    for visit in user["visits"][:3]:
        when = f"{datetime.fromisoformat(visit['timestamp']):%a %d %b %Y %H:%M}"
        click.echo(printable(f"  {when}  {_label(visit)}"))

    moment = datetime.fromisoformat(last["timestamp"]) + _LATER
    with Client(settings, timeout=60) as client:
        before = client.recommend(user_id=user_id, timestamp=moment)
        _heading(f"Where could they go at {moment:%H:%M}?")
        show(before)
        if not before.items:
            return

        options = client.recommend(
            user_id=user_id, timestamp=moment, k=100, lat=last["lat"], lon=last["lon"]
        )
        place: Item = max(options.items or before.items, key=lambda item: item.distance_km or 0)
        away = f", {place.distance_km:.1f} km away" if place.distance_km else ""
        _heading(f"They check in at {_label(place.model_dump())}{away}.")
        began = time.perf_counter()
        client.check_in(user_id=user_id, poi_id=place.poi_id, timestamp=moment)
        after = client.recommend(user_id=user_id, timestamp=moment + timedelta(minutes=5))
        milliseconds = 1000 * (time.perf_counter() - began)
        saturday = moment + timedelta(days=(4 - moment.weekday()) % 7 + 1)
        start = saturday.replace(hour=11, minute=0, second=0, tzinfo=None)
        day_out = client.plan(user_id=user_id, start=start, hours=10, stops=6)

    new = {item.poi_id for item in after.items} - {item.poi_id for item in before.items}
    _heading(
        f"{milliseconds:.0f} ms later, with no retrain, {len(new)} of their "
        f"{len(after.items)} places are new:"
    )
    show(after)
    _heading("And on Saturday, a day out on foot:")
    show_plan(day_out)


def _choose_user(settings: Settings) -> tuple[str, dict[str, Any]] | None:
    """Someone with a history to go on, who was out recently."""

    def merit(candidate: tuple[str, dict[str, Any]]) -> tuple[int, datetime, str]:
        user_id, user = candidate
        latest = datetime.fromisoformat(user["visits"][0]["timestamp"])
        return min(user["distinct_places"], _ENOUGH_PLACES), latest, user_id

    with Store(settings) as store:
        replica = Replica(store)
        user_ids = store.sample_users(_SAMPLED_USERS)
        records = replica.read(user_ids).records
    candidates = (
        (user_id, user)
        for user_id, record in zip(user_ids, records, strict=True)
        if record and (user := replica.engine.describe_user(record))
    )
    return max(candidates, key=merit, default=None)


def _label(place: dict[str, Any]) -> str:
    name = place["name"] or place["poi_id"]
    return f"{name} ({place['categories'][0]})" if place["categories"] else name


def _heading(text: str) -> None:
    click.secho(f"\n{printable(text)}", fg="yellow", bold=True)
