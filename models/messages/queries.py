"""The messages of the queries topic."""

from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    model_validator,
)

from flaneur.models.limits import MAX_FILTER_LENGTH, MAX_K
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

Model = Literal["blend", "mgm", "popular", "bpr", "bprlr1", "bprlr2"]


class Query(Message):
    """A request for places. An unknown field is an error, so a misspelt filter is never dropped."""

    model_config = ConfigDict(extra="forbid")

    request_id: Id | None = None
    """Echoed back. Required on the topic."""
    user_id: Id | None = None
    """An unknown or absent user gets a non-personal answer for the position or city."""
    k: Annotated[int, Field(ge=1, le=MAX_K)] = 10
    """How many places to return."""
    beta: Share = 0.3
    """0 is pure relevance, 1 pure category coverage."""
    variety: Share | None = None
    """Discount on repeating a category; 0 is the paper's objective. Defaults to beta."""
    timestamp: Timestamp | None = None
    """When the visit would happen. Defaults to now."""
    lat: Latitude | None = None
    """Where the user is."""
    lon: Longitude | None = None
    """Where the user is."""
    radius_km: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """A hard limit on the distance from lat and lon."""
    city: Text | None = None
    """Whose categories to cover, and a hard limit."""
    categories: Annotated[list[Text], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """Only places with one of these categories."""
    exclude_categories: Annotated[list[Text], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """No place with any of these categories."""
    exclude_poi_ids: Annotated[list[Id], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """None of these places."""
    include_visited: bool = False
    """Allow places the user has been to."""
    model: Model = "blend"
    """What supplies the relevance."""
    after: Receipt | Annotated[list[Receipt], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """Answer once the records with these receipts have been applied."""
    reply_partition: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The partition to reply on, so that a client can read just one."""

    @property
    def members(self) -> list[str]:
        """The users whose records the answer needs."""
        return [self.user_id] if self.user_id else []

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        check_pair(self.lat, self.lon)
        if self.radius_km is not None and self.lat is None:
            raise ValueError("radius_km needs lat and lon")
        return self
