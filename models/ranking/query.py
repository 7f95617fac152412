"""A query in, a recommendation out: the Python on either side of the ranking kernel."""

import math
from collections.abc import Sequence

import numpy as np

from flaneur.models.compute.jit import Array, Direct
from flaneur.models.geo import gazetteer, timezones
from flaneur.models.geo.distance import E7, KM_PER_E7
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import QueryError, Recommendation
from flaneur.models.ranking import workspace
from flaneur.models.ranking.list_metrics import appraise
from flaneur.models.ranking.pipeline import rank
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.ranking.reply import items_for, trusted
from flaneur.models.ranking.workspace import GIVEN, GUESSED, REMEMBERED, Filters, Request
from flaneur.models.retrieval.quadtree import Index
from flaneur.models.shared_state import SharedState
from flaneur.models.users import record as h

_MODELS = {
    "blend": (workspace.BLEND, None),
    "mgm": (workspace.MGM, None),
    "popular": (workspace.POPULAR, None),
    "bpr": (workspace.BPR, "uniform"),
    "bprlr1": (workspace.BPRLR1, "uniform"),
    "bprlr2": (workspace.BPR, "nearby"),
}
_rank = Direct(rank)
_NOTHING = np.zeros(0, np.int32)
_NO_FILTERS = Filters(_NOTHING, _NOTHING, _NOTHING)
_NO_FENCE = (0, 0, 360 * E7, 360 * E7)


class Answerer:
    """Owns the working space for queries, so each thread that answers needs its own."""

    def __init__(self, shared: SharedState) -> None:
        self.shared = shared
        self._make_room((0, 0, 0, 0))

    def answer(
        self, query: Query, record: bytes | None, now: float, exhaustive: bool = False
    ) -> Recommendation:
        request = self.request(query, record, now)
        request = request._replace(exhaustive=True) if exhaustive else request
        count, score, coverage, diversity = self.rank(request, record, self._filters(query))
        return trusted(
            Recommendation,
            {
                "request_id": query.request_id,
                "status": "ok",
                "user_id": query.user_id,
                "city": self.shared.places.cities.name(request.city) if request.city else None,
                "model_version": self.shared.trained_model.version,
                "personalized": bool(record) and request.model != workspace.POPULAR,
                "beta": request.beta,
                "variety": request.variety,
                "score": score,
                "coverage": coverage,
                "diversity": diversity,
                "items": items_for(self.shared.places, request, self.slate.picks[:count]),
            },
        )

    def request(self, query: Query, record: bytes | None, now: float, named: int = 0) -> Request:
        """Settle the defaults: where, when and in which city. `named` is one by number."""
        shared, settings = self.shared, self.shared.settings
        model, sampler = _MODELS[query.model]
        if sampler and sampler != shared.trained_model.sampler:
            raise QueryError(
                "unsupported_model",
                f"model: {query.model} needs factors trained with sampler={sampler}, "
                f"and the live ones were trained with sampler={shared.trained_model.sampler}",
            )
        if query.city is not None:
            named = shared.places.cities.resolve(query.city)
        anchor, lat, lon, city, zone = self._anchor(query, record, named)
        if query.timestamp is None:
            time = int(now)
        elif query.timestamp.tzinfo:
            time = int(query.timestamp.timestamp())
        else:
            time = timezones.from_wall_clock(query.timestamp, lat / E7, lon / E7)
        fence: tuple[int, ...] = _NO_FENCE
        if query.radius_km:
            fence = _box_around(lat, lon, query.radius_km)
        elif named:
            fence = shared.places.cities.box(named)
        variety = query.beta if query.variety is None else query.variety
        where = (lat, lon, anchor, city, named > 0, query.radius_km or 0.0, *fence)
        what = (query.k, float(query.beta), float(variety), query.include_visited, model)
        how = (settings.slots == "part", settings.centre_alpha, shared.trained_model.training)
        local = time + timezones.offset_at(zone, time)
        return Request._make((time, local, *where, *what, *how, shared.known_places, False))

    def rank(
        self,
        request: Request,
        record: bytes | None,
        filters: Filters = _NO_FILTERS,
        ranker: Ranker | None = None,
    ) -> tuple[int, float, float, float]:
        """Run the kernel. The candidates, their signals and the picks stay in `self.slate`."""
        shared, places = self.shared, self.shared.places
        if shared.index is None:
            shared.index = Index(places, shared.features)
        categories, nodes = places.counts.cities.shape[1], len(shared.index.forest.nodes)
        if (
            room := (len(places.rows), categories, nodes, len(shared.buffers.vector))
        ) != self._room:
            self._make_room(room)
        trained_model = shared.trained_model
        ranker = ranker or (
            trained_model.returning if request.include_visited else trained_model.discovery
        )
        words = np.frombuffer(record or h.BLANK, np.int32)
        arrays = (
            places.rows,
            places.counts,
            shared.features.traces,
            shared.factors,
            shared.index.forest,
        )
        return _rank(
            request, words, filters, *arrays, ranker, self.buffers, self.portrait, self.slate
        )

    def appraise(self, request: Request, places: Sequence[int]) -> tuple[float, float]:
        """The coverage and diversity of any list, as a reply to this query would state them."""
        table = self.shared.places
        return appraise(request, table.rows, table.counts, np.array(places, np.int32))

    def candidates(self) -> tuple[Array, Array]:
        """The last query's candidates and their scores."""
        count = self.portrait.sizes["candidates"][0]
        return self.slate.place[:count], self.slate.scores[:count]

    def _make_room(self, room: tuple[int, int, int, int]) -> None:
        places, categories, nodes, factors = self._room = room
        self.buffers = h.new_buffers(places, factors, self.shared.radii)
        self.portrait = workspace.new_portrait(places)
        self.slate = workspace.new_slate(places, categories, nodes)

    def _anchor(self, query: Query, record: bytes | None, named: int) -> tuple[int, ...]:
        """What kind of anchor there is, its position, and the city and time zone."""
        places, cities = self.shared.places, self.shared.places.cities
        if query.lat is not None and query.lon is not None:
            lat, lon = round(query.lat * E7), round(query.lon * E7)
            here = int(gazetteer.city_of(np.array([lat]), np.array([lon]))[0])
            city = named or cities.numbers.get(here, 0)
            zone = timezones.zone_number(timezones.zone_of(query.lat, query.lon))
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
        return GUESSED, lat, lon, city, timezones.zone_number(timezones.zone_of(lat / E7, lon / E7))

    def _filters(self, query: Query) -> Filters:
        if not (query.categories or query.exclude_categories or query.exclude_poi_ids):
            return _NO_FILTERS
        places = self.shared.places
        # No place has category -1, so a filter of unknown names alone matches nothing.
        keep = [*places.categories.below(query.categories)[0]] or [-1] if query.categories else []
        drop = [*places.categories.below(query.exclude_categories or ()).numbers]
        excluded = places.fields.find(query.exclude_poi_ids or ())
        return Filters(np.array(keep, np.int32), np.array(drop, np.int32), excluded[excluded >= 0])


def _box_around(lat: int, lon: int, km: float) -> tuple[int, int, int, int]:
    """A box that holds a circle on the globe."""
    height = min(km / KM_PER_E7 * 1.001, 180 * E7)
    narrowest = math.cos(math.radians(min((abs(lat) + height) / E7, 90)))
    return lat, lon, int(height) + 1, int(min(height / max(narrowest, 1e-9), 360 * E7)) + 1
