"""`flaneur publish --retire`: deletes the places that a named catalogue no longer lists."""

import sys
import time
from collections.abc import Collection
from itertools import islice

import click
import orjson

from flaneur.commands.progress import step
from flaneur.commands.reading import printable
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.publish import Publisher
from flaneur.streams.kafka.topics import Admin, Topics
from flaneur.streams.status import behind

STALL_SECONDS = 60
_SHOWN_NAMES = 5
_BATCH = 10_000


def retire_unlisted(
    settings: Settings, source: str, listed: Collection[str | None], ask: bool, dry_run: bool
) -> None:
    """Says how many of the source's places are not listed and, if allowed, deletes them."""
    if not listed:
        raise click.ClickException("the file has no place, so nothing was retired")
    with Store(settings) as store, step("Comparing with the stored catalogue"):
        _wait_for_places(settings, store)
        store.require()
        total, gone = 0, {}
        for place in Replica(store).engine.export_places():
            if place.get("source") == source and not place.get("deleted"):
                total += 1
                if place["poi_id"] not in listed:
                    gone[place["poi_id"]] = place.get("name") or place["poi_id"]

    summary = f"{len(gone):,} of the {total:,} places from {source} are no longer in the file"
    examples = ", ".join(islice(gone.values(), _SHOWN_NAMES))
    more = ", …" if len(gone) > _SHOWN_NAMES else ""
    click.echo(printable(f"{summary}: {examples}{more}" if gone else f"{summary}."), err=dry_run)
    if dry_run or not gone:
        return
    if ask and not (sys.stdin.isatty() and click.confirm("Retire them?")):
        raise click.ClickException("nothing was retired; pass --yes to retire them")
    with Publisher(settings) as publisher:
        remaining = iter(gone)
        while ids := list(islice(remaining, _BATCH)):
            values = [orjson.dumps({"poi_id": poi_id, "deleted": True}) for poi_id in ids]
            publisher.send(publisher.topics.places, ids, values)
    click.echo(f"Retired {len(gone):,} {'place' if len(gone) == 1 else 'places'}.")


def _wait_for_places(settings: Settings, store: Store) -> None:
    """A record that is still on its way may give a place to this source, or to another."""
    admin = Admin(settings)
    topics = admin.existing(Topics.of(settings).places)
    extents = admin.extents(*topics) if topics else {}
    least, since = None, time.monotonic()
    while True:
        cursors = store.cursors()
        if not (lag := sum(behind(cursors.get(at), extent) for at, extent in extents.items())):
            return
        if least is None or lag < least:
            least, since = lag, time.monotonic()
        elif time.monotonic() - since > STALL_SECONDS:
            raise click.ClickException(
                f"nothing was retired: no ingest worker has applied a place for {STALL_SECONDS} s"
            )
        time.sleep(0.1)
