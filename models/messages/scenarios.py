"""A scenario: stored defaults for queries, with variants that split the users."""

from hashlib import blake2b
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from flaneur.models.messages.base import Message, Share, explain
from flaneur.models.messages.events import Label
from flaneur.models.messages.queries import BaseQuery, PlanQuery, Query
from flaneur.models.messages.replies import QueryError

MAX_VARIANTS = 20
_PER_QUERY = {"type", "request_id", "user_id", "user_ids", "after", "reply_partition", "scenario"}
_ROUNDING = 1e-6


class Variant(Message):
    """A share of the users, and the query fields that differ for them."""

    model_config = ConfigDict(extra="allow")

    share: Share


class Scenario(Message):
    """A query's own fields win over its user's variant's, which win over the defaults."""

    model_config = ConfigDict(extra="forbid")

    defaults: dict[str, Any] = Field(default_factory=dict)
    variants: Annotated[dict[Label, Variant], Field(max_length=MAX_VARIANTS)] = Field(
        default_factory=dict
    )
    """If the shares add up to less than 1, the other users get the defaults and no variant."""

    @model_validator(mode="after")
    def _makes_valid_queries(self) -> Self:
        if sum(variant.share for variant in self.variants.values()) > 1 + _ROUNDING:
            raise ValueError("variants: the shares add up to more than 1")
        for variant in (None, *self.variants):
            where, fields = f"variants.{variant}" if variant else "defaults", self.fields(variant)
            if misplaced := _PER_QUERY & fields.keys():
                raise ValueError(f"{where}: {min(misplaced)} belongs in each query")
            if unknown := fields.keys() - Query.model_fields.keys() - PlanQuery.model_fields.keys():
                raise ValueError(f"{where}: {min(unknown)} is not a field of a query")
            # Each query may bring the position that a radius needs.
            position = {} if fields.keys() & {"lat", "lon"} else {"lat": 0, "lon": 0}
            try:
                for model in (Query, PlanQuery):
                    model.model_validate(position | _those_of(model, fields))
            except ValidationError as error:
                raise ValueError(f"{where}: {explain(error)}") from None
        return self

    def fields(self, variant: str | None) -> dict[str, Any]:
        return self.defaults | (self.variants[variant].model_extra or {} if variant else {})

    def complete(self, query: BaseQuery, variant: str | None) -> BaseQuery:
        """The query with the fields that it does not give, and that its kind has, filled in."""
        model, own = type(query), {name: getattr(query, name) for name in query.model_fields_set}
        try:
            return model.model_validate(_those_of(model, self.fields(variant)) | own)
        except ValidationError as error:
            problem = f"with scenario {query.scenario!r}, {explain(error)}"
            raise QueryError("invalid_query", problem) from None

    def variant_of(self, name: str, user_id: str) -> str | None:
        """The same in every process and release. `name` makes scenarios split independently."""
        digest = blake2b(f"{len(name)}:{name}{user_id}".encode(), digest_size=8).digest()
        point = int.from_bytes(digest, "big") / 2**64
        for variant in sorted(self.variants):
            if (point := point - self.variants[variant].share) < 0:
                return variant
        return None


def _those_of(model: type[BaseQuery], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in model.model_fields}


class _Named(Message):
    name: Label


def parse_scenario(name: str, given: Any) -> Scenario:
    """The scenario as it will be stored, or a ValueError of one line."""
    try:
        _Named(name=name)
        return Scenario.model_validate_json(Scenario.model_validate(given).model_dump_json())
    except ValidationError as error:
        raise ValueError(explain(error)) from None
