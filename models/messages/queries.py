"""The messages of the queries topic."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, StrictStr, model_validator, with_config
from typing_extensions import TypedDict

from flaneur.models.limits import MAX_FILTER_LENGTH, MAX_K, MAX_RERANKED, MAX_TEXT_LENGTH
from flaneur.models.messages.base import (
    Id,
    Latitude,
    Longitude,
    Message,
    Receipt,
    Share,
    Text,
    Timestamp,
    check_pair,
)
from flaneur.models.messages.events import Label

MAX_GROUP = 20
MAX_EXPLAINED = 20
MAX_BOOSTS = 20
MAX_CONDITIONS, MAX_CHOICES = 32, 256
EXPLORED_SHARE = 0.05
MAP_BETA = 0.1
"""More coverage than this draws a map's pins into its busiest corner."""

Model = Literal["blend", "mgm", "popular", "bpr", "bprlr1", "bprlr2"]
Ids = Annotated[list[Id], Field(max_length=MAX_FILTER_LENGTH)]
Names = Annotated[list[Text], Field(max_length=MAX_FILTER_LENGTH)]
Kilometres = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Value = StrictBool | Number | Annotated[StrictStr, Field(max_length=MAX_TEXT_LENGTH)]


@with_config(extra="forbid")
class Range(TypedDict, total=False):
    """Bounds on a number, both inclusive."""

    min: Number
    max: Number


Where = Annotated[
    dict[Text, Value | Annotated[list[Value], Field(max_length=MAX_CHOICES)] | Range],
    Field(max_length=MAX_CONDITIONS),
]


class Boost(Message):
    """Multiplies the relevance of some places, given by id, by category or by attributes."""

    model_config = ConfigDict(extra="forbid")

    factor: Annotated[float, Field(ge=1e-6, le=1e6)]
    """Above 1 raises them, and below 1 lowers them."""
    poi_ids: Ids | None = None
    categories: Names | None = None
    where: Where | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.poi_ids, self.categories, self.where).count(None) != 2:
            raise ValueError("a boost needs one of poi_ids, categories and where")
        return self


class BaseQuery(Message):
    """For whom, where, and the filters. An unknown field is an error, so that a misspelt filter is
    never dropped."""

    model_config = ConfigDict(extra="forbid")

    request_id: Id | None = None
    """Echoed back. Required on the topic."""
    user_id: Id | None = None
    """An unknown or absent user gets a non-personal answer for the position or city."""
    user_ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_GROUP)] | None = None
    """A group, in place of user_id. Only their tastes for categories are used."""
    beta: Share = 0.3
    """0 is pure relevance, 1 pure category coverage. With intent=checkin or similar_to it is 0,
    and for a list in a bbox 0.1."""
    variety: Share | None = None
    """Discount on repeating a kind of place; 0 is the paper's objective. Defaults to beta."""
    lat: Latitude | None = None
    """Where the user is."""
    lon: Longitude | None = None
    """Where the user is."""
    radius_km: Kilometres | None = None
    """A hard limit on the distance from lat and lon. Without it, a day's trip: 100 km."""
    city: Text | None = None
    """Whose categories to cover, and a hard limit. It may name a town or district of a city."""
    bbox: tuple[Longitude, Latitude, Longitude, Latitude] | None = None
    """West, south, east, north: a hard limit that does not say where the user is."""
    categories: Names | None = None
    """Only places at or below one of these categories. Naming an errand brings it back."""
    exclude_categories: Names | None = None
    """No place at or below any of these categories."""
    exclude_poi_ids: Ids | None = None
    """None of these places."""
    include_visited: bool = False
    """Allow places the user has been to. With intent=checkin or poi_ids it is true."""
    open: Literal["likely", "known", "any"] = "likely"
    """likely leaves out places whose hours say shut; known also those with no hours; any none."""
    where: Where | None = None
    """Attributes, all of which must hold: each a value, a list of values, or a min and a max."""
    one_per: Text | None = None
    """An attribute. At most one place is listed for each of its values."""
    boost: Annotated[list[Boost], Field(max_length=MAX_BOOSTS)] | None = None
    """Factors on the relevance of some places."""
    scenario: Label | None = None
    """A stored set of defaults for the fields that this query does not give."""
    after: Receipt | Annotated[list[Receipt], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """Answer once the records with these receipts have been applied."""
    reply_partition: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The partition to reply on, so that a client can read just one."""

    @property
    def members(self) -> list[str]:
        """The users whose records the answer needs."""
        return self.user_ids or ([self.user_id] if self.user_id else [])

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_pair(self.lat, self.lon)
        if self.radius_km is not None and self.lat is None:
            raise ValueError("radius_km needs lat and lon")
        if self.bbox and self.bbox[1] > self.bbox[3]:
            raise ValueError("bbox is west, south, east, north, and its south is above its north")
        if self.user_ids:
            self._check_group()
        return self

    def _check_group(self) -> None:
        if self.user_id is not None:
            raise ValueError("give user_id or user_ids, not both")
        if self.lat is None and self.city is None and self.bbox is None:
            raise ValueError("user_ids needs lat and lon, a city or a bbox")


class Query(BaseQuery):
    """A request for a list of places."""

    k: Annotated[int, Field(ge=1, le=MAX_RERANKED)] = 10
    """How many places to return, up to 500. With poi_ids it is all of them, up to 1,000."""
    timestamp: Timestamp | None = None
    """When the visit would happen. Defaults to now."""
    intent: Literal["discover", "checkin"] = "discover"
    """discover lists places worth going to; checkin, where this user is likeliest to check in."""
    poi_ids: Annotated[list[Id], Field(max_length=MAX_RERANKED)] | None = None
    """Rank just these, visited ones and errands too."""
    similar_to: Id | None = None
    """Places like this one, without it."""
    from_poi_id: Id | None = None
    """Where to go next from this place."""
    explore: Share = EXPLORED_SHARE
    """The mean share of slots for catalogue places that few have tried. With intent=checkin,
    similar_to or another model than blend it is 0."""
    explain: Annotated[list[Id], Field(max_length=MAX_EXPLAINED)] | None = None
    """Places for which the reply gives the rank, or what kept them out."""
    model: Model = "blend"
    """What supplies the relevance."""

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.k > MAX_K and self.poi_ids is None:
            raise ValueError(f"k: must be at most {MAX_K}, unless poi_ids is given")
        if self.user_ids and self.intent == "checkin":
            raise ValueError("user_ids cannot be used with intent=checkin")
        return self

    def choices(self) -> tuple[int, float, float, bool]:
        """`k`, `beta`, `variety` and `include_visited`, whose defaults depend on other fields."""
        given, checking_in = self.__pydantic_fields_set__, self.intent == "checkin"
        k = self.k if self.poi_ids is None or "k" in given else max(len(self.poi_ids), 1)
        beta = float(self.beta)
        if "beta" not in given and (checking_in or self.similar_to is not None):
            beta = 0.0
        elif "beta" not in given and self.bbox:
            beta = MAP_BETA
        visited = self.include_visited
        if "include_visited" not in given:
            visited = checking_in or self.poi_ids is not None
        return k, beta, beta if self.variety is None else float(self.variety), visited

    def explored_share(self) -> float:
        is_feed = self.intent == "discover" and self.similar_to is None and self.model == "blend"
        return self.explore if is_feed or "explore" in self.model_fields_set else 0.0


class PlanQuery(BaseQuery):
    """A request for a day out: a walk through places of different kinds, each open when reached."""

    type: Literal["plan"] = "plan"
    """Tells it from a request for a list, on the queries topic."""
    start: Timestamp | None = None
    """When the day begins. Defaults to now."""
    hours: Annotated[float, Field(ge=0.25, le=24)] = 6
    """How long it may last."""
    stops: Annotated[int, Field(ge=1, le=12)] = 5
    """How many places to visit, where they fit."""
    max_km: Annotated[float, Field(gt=0, le=100)] = 6
    """The most to walk in all, as the crow flies."""

    def as_query(self) -> Query:
        """The query that ranks the stops. It lets shut places through, since the hour varies."""
        shared: dict[str, Any] = {name: getattr(self, name) for name in BaseQuery.model_fields}
        shared |= {"timestamp": self.start, "open": "any"}
        return Query.model_construct(**shared)
