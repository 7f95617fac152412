"""A query in, a recommendation out: the Python on either side of the ranking kernel."""

import math
from collections.abc import Sequence

import numpy as np

from flaneur.models import clock, gazetteer, slate
from flaneur.models import history as h
from flaneur.models.appraisal import appraise
from flaneur.models.geo import E7, KM_PER_E7
from flaneur.models.index import Index
from flaneur.models.jit import Array, Direct
from flaneur.models.messages import Query, QueryError, Recommendation
from flaneur.models.network import Network
from flaneur.models.ranking import rank
from flaneur.models.reply import items_for, trusted
from flaneur.models.slate import GIVEN, GUESSED, REMEMBERED, Ask, Filters
from flaneur.models.world import World

_MODELS = {
    "blend": (slate.BLEND, None),
    "mgm": (slate.MGM, None),
    "popular": (slate.POPULAR, None),
    "bpr": (slate.BPR, "uniform"),
    "bprlr1": (slate.BPRLR1, "uniform"),
    "bprlr2": (slate.BPR, "nearby"),
}
_rank = Direct(rank)
_NOTHING = np.zeros(0, np.int32)
_NO_FILTERS = Filters(_NOTHING, _NOTHING, _NOTHING)
_NO_FENCE = (0, 0, 360 * E7, 360 * E7)


class Answerer:
    """Owns the working space for queries, so each thread that answers needs its own."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._make_room((0, 0, 0, 0))

    def answer(
        self, query: Query, record: bytes | None, now: float, exhaustive: bool = False
    ) -> Recommendation:
        ask = self.ask(query, record, now)
        ask = ask._replace(exhaustive=True) if exhaustive else ask
        count, score, coverage, diversity = self.rank(ask, record, self._filters(query))
        return trusted(
            Recommendation,
            {
                "request_id": query.request_id,
                "status": "ok",
                "user_id": query.user_id,
                "city": self.world.places.cities.name(ask.city) if ask.city else None,
                "model_version": self.world.generation.version,
                "personalized": bool(record) and ask.model != slate.POPULAR,
                "beta": ask.beta,
                "variety": ask.variety,
                "score": score,
                "coverage": coverage,
                "diversity": diversity,
                "items": items_for(self.world.places, ask, self.slate.picks[:count]),
            },
        )

    def ask(self, query: Query, record: bytes | None, now: float, named: int = 0) -> Ask:
        """Settle the defaults: where, when and in which city. `named` is one by number."""
        world, settings = self.world, self.world.settings
        model, sampler = _MODELS[query.model]
        if sampler and sampler != world.generation.sampler:
            raise QueryError(
                "unsupported_model",
                f"model: {query.model} needs factors trained with sampler={sampler}, "
                f"and the live ones were trained with sampler={world.generation.sampler}",
            )
        if query.city is not None:
            named = world.places.cities.resolve(query.city)
        anchor, lat, lon, city, zone = self._anchor(query, record, named)
        if query.timestamp is None:
            time = int(now)
        elif query.timestamp.tzinfo:
            time = int(query.timestamp.timestamp())
        else:
            time = clock.from_wall_clock(query.timestamp, lat / E7, lon / E7)
        fence: tuple[int, ...] = _NO_FENCE
        if query.radius_km:
            fence = _box_around(lat, lon, query.radius_km)
        elif named:
            fence = world.places.cities.box(named)
        variety = query.beta if query.variety is None else query.variety
        where = (lat, lon, anchor, city, named > 0, query.radius_km or 0.0, *fence)
        what = (query.k, float(query.beta), float(variety), query.include_visited, model)
        how = (settings.slots == "part", settings.centre_alpha, world.generation.training)
        local = time + clock.offset_at(zone, time)
        return Ask._make((time, local, *where, *what, *how, world.known_places, False))

    def rank(
        self,
        ask: Ask,
        record: bytes | None,
        filters: Filters = _NO_FILTERS,
        network: Network | None = None,
    ) -> tuple[int, float, float, float]:
        """Run the kernel. The candidates, their signals and the picks stay in `self.slate`."""
        world, places = self.world, self.world.places
        if world.index is None:
            world.index = Index(places)
        categories, nodes = places.counts.cities.shape[1], len(world.index.forest.nodes)
        if (room := (len(places.rows), categories, nodes, len(world.desk.vector))) != self._room:
            self._make_room(room)
        generation = world.generation
        network = network or (generation.returning if ask.include_visited else generation.discovery)
        words = np.frombuffer(record or h.BLANK, np.int32)
        shared = (places.rows, places.counts, world.traces, world.factors, world.index.forest)
        return _rank(ask, words, filters, *shared, network, self.desk, self.portrait, self.slate)

    def appraise(self, ask: Ask, places: Sequence[int]) -> tuple[float, float]:
        """The coverage and diversity of any list, as a reply to this query would state them."""
        table = self.world.places
        return appraise(ask, table.rows, table.counts, np.array(places, np.int32))

    def candidates(self) -> tuple[Array, Array]:
        """The last query's candidates and their scores."""
        count = self.portrait.sizes["candidates"][0]
        return self.slate.place[:count], self.slate.scores[:count]

    def _make_room(self, room: tuple[int, int, int, int]) -> None:
        places, categories, nodes, factors = self._room = room
        self.desk = h.new_desk(places, factors, self.world.radii)
        self.portrait = slate.new_portrait(places)
        self.slate = slate.new_slate(places, categories, nodes)

    def _anchor(self, query: Query, record: bytes | None, named: int) -> tuple[int, ...]:
        """What kind of anchor there is, its position, and the city and time zone."""
        places, cities = self.world.places, self.world.places.cities
        if query.lat is not None and query.lon is not None:
            lat, lon = round(query.lat * E7), round(query.lon * E7)
            here = int(gazetteer.city_of(np.array([lat]), np.array([lon]))[0])
            city = named or cities.numbers.get(here, 0)
            zone = clock.zone_number(clock.zone_of(query.lat, query.lon))
            return GIVEN, lat, lon, city if cities.places[city] else 0, zone
        if record:
            words = memoryview(record).cast("i")
            for back in range(1, min(words[h.RECENT], h.KEPT) + 1):
                place = words[h.PLACE - back * h.VISIT_WORDS]
                lat, lon, _, _, city, _, _, _, _, zone, *_ = places.rows.item(place)
                if city and named in (0, city):
                    return REMEMBERED, lat, lon, city, zone
        city = named or cities.largest()
        lat, lon = cities.centres[city].tolist()
        return GUESSED, lat, lon, city, clock.zone_number(clock.zone_of(lat / E7, lon / E7))

    def _filters(self, query: Query) -> Filters:
        if not (query.categories or query.exclude_categories or query.exclude_poi_ids):
            return _NO_FILTERS
        places = self.world.places
        # No place has category -1, so a filter of unknown names alone matches nothing.
        keep = places.categories.known(query.categories) or [-1] if query.categories else []
        drop = places.categories.known(query.exclude_categories or ())
        excluded = places.facts.find(query.exclude_poi_ids or ())
        return Filters(np.array(keep, np.int32), np.array(drop, np.int32), excluded[excluded >= 0])


def _box_around(lat: int, lon: int, km: float) -> tuple[int, int, int, int]:
    """A box that holds a circle on the globe."""
    height = min(km / KM_PER_E7 * 1.001, 180 * E7)
    narrowest = math.cos(math.radians(min((abs(lat) + height) / E7, 90)))
    return lat, lon, int(height) + 1, int(min(height / max(narrowest, 1e-9), 360 * E7)) + 1
