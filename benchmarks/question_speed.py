"""Each kind of query against the ordinary one, in process, by the median of its CPU time.

    python -m benchmarks.question_speed [--world dense] [--tenth] [--saved FILE]

The kinds take turns, so that they meet the same machine. The whole catalogue is listed, with its
hours and attributes. `--saved` keeps the learnt world in a file for the next run.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.worlds import WORLDS, World
from flaneur import Recommender
from flaneur.batch.generate import generate

END = 1_717_200_000
MOST_RATIO, MOST_PLAN_MS = 3, 10
TURNS, CALLS = 5, 40


def learnt(world: World) -> Recommender:
    sizes = {"users": world.users, "places": world.places, "cities": world.cities}
    generated, recommender = generate(world.checkins, end=END, **sizes), Recommender()
    recommender.update_places(generated.listings())
    for batch in generated.batches():
        recommender.learn(batch)
    return recommender


def questions(recommender: Recommender, rng: random.Random) -> dict[str, Callable[[], Any]]:
    """One of each kind, for a random user at a random time of day."""
    users, places = list(recommender.records), recommender.engine.shared.places.fields.poi_ids
    user_id, moment = rng.choice(users), END + rng.randrange(86_400)
    ask = partial(recommender.recommend, user_id=user_id, timestamp=moment)
    near = ask(k=50, open="any").items
    place, ids = rng.choice(near), [item.poi_id for item in near]
    here = {"lat": place.lat, "lon": place.lon}
    box = [place.lon - 0.03, place.lat - 0.02, place.lon + 0.03, place.lat + 0.02]
    kinds: dict[str, dict[str, Any]] = {
        "ordinary": {},
        "explore=0": {"explore": 0},
        "intent=checkin": {"intent": "checkin"},
        "radius_km": here | {"radius_km": 1},
        "bbox": {"bbox": box},
        "poi_ids, 50": {"poi_ids": ids},
        "poi_ids, 1,000, k=10": {"poi_ids": rng.sample(places, 1000), "k": 10},
        "poi_ids, 1,000, all": {"poi_ids": rng.sample(places, 1000)},
        "similar_to": {"similar_to": place.poi_id},
        "from_poi_id": {"from_poi_id": place.poi_id},
        "user_ids, 4": here | {"user_id": None, "user_ids": rng.sample(users, 4)},
        "categories": {"categories": ["Food"]},
        "open=known": {"open": "known"},
        "where": {"where": {"price": {"max": 2}, "vegan": True}},
        "one_per": {"one_per": "chain"},
        "boost": {"boost": [{"factor": 2, "where": {"price": 1}}]},
        "explain, 3": {"explain": ids[-3:]},
    }
    plan = partial(recommender.plan, user_id=user_id, start=moment)
    calls = {kind: partial(ask, **fields) for kind, fields in kinds.items()}
    return calls | {"plan": plan, "plan from a position": partial(plan, **here)}


@click.command(help=__doc__)
@click.option("--world", type=click.Choice(list(WORLDS)), default="dense", show_default=True)
@click.option("--tenth", is_flag=True, help="At a tenth of its size.")
@click.option("--saved", type=click.Path(path_type=Path))
def main(world: str, tenth: bool, saved: Path | None) -> None:
    if saved and saved.exists():
        recommender = Recommender.load(saved)
    else:
        recommender = learnt(WORLDS[world].tenth() if tenth else WORLDS[world])
        if saved:
            recommender.save(saved)
    rng, seconds = random.Random(0), defaultdict(list)
    for _ in range(TURNS):
        batch = [questions(recommender, rng) for _ in range(CALLS)]
        for kind in batch[0]:
            for calls in batch:
                began = time.thread_time()
                calls[kind]()
                seconds[kind].append(time.thread_time() - began)
    for kind, times in seconds.items():
        ms, ratio = 1000 * median(times), median(times) / median(seconds["ordinary"])
        is_met = ms < MOST_PLAN_MS if kind.startswith("plan") else ratio <= MOST_RATIO
        click.echo(f"{kind:22} {ms:7.3f} ms {ratio:6.1f}× {'' if is_met else 'missed'}")


if __name__ == "__main__":
    main()
