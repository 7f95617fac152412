"""Choose how much feedback counts, in a seeded simulation with planted tastes.

    python -m benchmarks.feedback            # each kind of feedback beside check-ins alone
    python -m benchmarks.feedback --search   # each strength halved and doubled, on another seed

There is no public log of likes and impressions with check-ins. Here each person has a home, a taste
for each category and a hidden style that only BPR can find. They get a list a day, and click, like,
save or dislike its places by how well those suit them. Where they go does not depend on the list,
so the hit rate is the chance that the next new place they visit is in it, and no list can earn a
hit by being clicked.
"""

from collections.abc import Collection, Iterator
from typing import Any
from unittest import mock

import click
import numpy as np

from flaneur import Recommender
from flaneur.batch.generate import generate
from flaneur.models.feedback import strengths
from flaneur.models.units import DAY, HOUR

START = 1_750_000_000
KINDS = {
    "check-ins alone": (),
    "+ likes, saves, clicks": ("like", "save", "click"),
    "+ dislikes": ("dislike",),
    "+ stated tastes": ("tastes",),
    "+ impressions": ("shown",),
    "all": ("like", "save", "click", "dislike", "tastes", "shown"),
}
SEARCHED = ("TASTE", "DISTASTE", "BPR_RATE", "OWN_PLACE", "STATED", "STATED_YIELDS", "FATIGUE")
_ERRANDS = ("Home (private)", "Office", "Metro Station")
_STYLES = 4


class Simulation:
    """A city with established people, and `tested` newer ones who use the app."""

    def __init__(self, seed: int, tested: int = 200, others: int = 600, places: int = 1200) -> None:
        self.seed, self.tested, random = seed, tested, np.random.default_rng(seed)
        listed = generate(4 * places, places=places, seed=seed).catalogue
        self.places = [place for place in listed if place["category"] not in _ERRANDS]
        self.number = {place["poi_id"]: n for n, place in enumerate(self.places)}
        self.names, category = np.unique([p["category"] for p in self.places], return_inverse=True)
        people, size = tested + others, len(self.places)

        at = np.array([(place["lat"], place["lon"]) for place in self.places])
        at *= 111.2 * np.array([1, np.cos(np.radians(at[0, 0]))])
        km = np.linalg.norm(at[random.integers(size, size=people), None] - at, axis=2)
        self.tastes = random.normal(0, 1, (people, len(self.names)))
        style = random.normal(0, 1, (people, _STYLES)) @ random.normal(0, 0.4, (_STYLES, size))
        self.appeal = self.tastes[:, category] + style + random.normal(0, 0.7, size)
        self.odds = np.exp(self.appeal) / (1 + km) ** 1.5

        self.visited, checkins = np.zeros((people, size), np.bool_), []
        for person in range(people):
            for _ in range(random.integers(0, 15) if person < tested else 30):
                second = START - random.integers(DAY, 90 * DAY)
                checkins.append(self._visit(person, second, self.visited, random))
        self.recommender = Recommender()
        self.recommender.update_places(self.places)
        self.recommender.learn(sorted(checkins, key=lambda checkin: checkin["timestamp"]))

    def run(self, kinds: Collection[str], days: int = 10) -> np.ndarray:
        """Each tested person's mean hit rate, when only these types of feedback are sent."""
        recommender, visited = self.recommender.copy(), self.visited.copy()
        hits = np.zeros(self.tested)
        for day in range(days):
            now, events = START + day * DAY, []
            for person in range(self.tested):
                # The same draws for any `kinds`, so that runs can be compared person by person.
                random = np.random.default_rng([self.seed, day, person])
                reply = recommender.recommend(user_id=person, timestamp=now)
                listed = [self.number[item.poi_id] for item in reply.items]
                hits[person] += self._chances(person, visited)[listed].sum() / days
                if random.random() < 0.2:
                    events.append(self._visit(person, now + 3 * HOUR, visited, random))
                reactions = self._react(person, listed, day == 0, random)
                about = {"user_id": person, "timestamp": now}
                events += [about | each for each in reactions if each["type"] in kinds]
            recommender.learn(events)
        return hits

    def _chances(self, person: int, visited: np.ndarray) -> np.ndarray:
        odds = self.odds[person] * ~visited[person]
        return odds / odds.sum()

    def _visit(
        self, person: int, second: int, visited: np.ndarray, random: np.random.Generator
    ) -> dict[str, Any]:
        place = random.choice(len(self.places), p=self._chances(person, visited))
        visited[person, place] = True
        return {"user_id": person, "poi_id": self.places[place]["poi_id"], "timestamp": int(second)}

    def _react(
        self, person: int, listed: list[int], is_new: bool, random: np.random.Generator
    ) -> Iterator[dict[str, Any]]:
        if is_new:  # What people say of themselves is only roughly true.
            said = self.names[
                np.argsort(self.tastes[person] + random.normal(0, 1, len(self.names)))
            ].tolist()
            yield {"type": "tastes", "categories": said[-3:], "exclude_categories": said[:1]}
        poi_ids = [self.places[place]["poi_id"] for place in listed]
        yield {"type": "shown", "poi_ids": poi_ids}
        for poi_id, appeal in zip(poi_ids, self.appeal[person, listed], strict=True):
            felt = appeal + random.logistic(0, 0.7)
            for kind, happens in (
                ("click", felt > 3.5 or random.random() < 0.02),
                ("like", felt > 4.5),
                ("save", felt > 5),
                ("dislike", felt < -1.5),
            ):
                if happens:
                    yield {"type": kind, "poi_id": poi_id}


def compare(label: str, hits: np.ndarray, baseline: np.ndarray) -> None:
    gain = (hits - baseline) / baseline.mean()
    margin = 1.96 * gain.std(ddof=1) / np.sqrt(len(gain))
    click.echo(f"{label:28} {hits.mean():.4f}  {gain.mean():+.1%} ± {margin:.1%}")


@click.command(help=__doc__)
@click.option("--search", is_flag=True)
@click.option("--people", default=200, help="How many use the app.")
def main(search: bool, people: int) -> None:
    simulation = Simulation(seed=1 if search else 2, tested=people)
    simulation.recommender.retrain()
    baseline = simulation.run(KINDS["all"] if search else ())
    if not search:
        for label, kinds in KINDS.items():
            compare(label, simulation.run(kinds) if kinds else baseline, baseline)
        return
    compare("as shipped", baseline, baseline)
    for name in SEARCHED:
        for value in (getattr(strengths, name) * factor for factor in (0.5, 2)):
            with mock.patch.object(strengths, name, value):
                compare(f"{name} = {value:g}", simulation.run(KINDS["all"]), baseline)


if __name__ == "__main__":
    main()
