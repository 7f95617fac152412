"""Queries from their bytes."""

from typing import Literal

from pydantic import BaseModel

from flaneur.models.events.intake import Refusal, parse_record
from flaneur.models.messages.base import Id
from flaneur.models.messages.queries import BaseQuery, PlanQuery, Query
from flaneur.models.messages.replies import ErrorCode, Failure, Problem
from flaneur.models.messages.sizes import MAX_QUERY_BYTES


class _Addressed(BaseModel):
    request_id: Id


class _Plan(BaseModel):
    type: Literal["plan"]


def failure(request_id: str | None, code: ErrorCode, message: str) -> Failure:
    return Failure(request_id=request_id, error=Problem(code=code, message=message))


def parse_query(model: type[BaseQuery], value: bytes | None) -> BaseQuery | Failure:
    """The query, or the error to reply with, which has the `request_id` if that can be read."""
    query = parse_record(model.__pydantic_validator__, value, MAX_QUERY_BYTES)
    if not isinstance(query, Refusal):
        return query
    addressed = parse_record(_Addressed.__pydantic_validator__, value, None)
    return failure(getattr(addressed, "request_id", None), "invalid_query", query.reason)


def read_query(value: bytes | None) -> BaseQuery | Failure | Refusal:
    """A record of the queries topic. It is refused when there is nobody to reply to."""
    query = parse_query(Query, value)
    if isinstance(query, Failure) and _is_plan(value):
        query = parse_query(PlanQuery, value)
    if query.request_id:
        return query
    return parse_record(_Addressed.__pydantic_validator__, value, MAX_QUERY_BYTES)


def _is_plan(value: bytes | None) -> bool:
    return isinstance(parse_record(_Plan.__pydantic_validator__, value, MAX_QUERY_BYTES), _Plan)


def footprint(value: bytes) -> int:
    """About the bytes of memory that a waiting query takes: each value in it is an object."""
    return 2048 + 2 * len(value) + 64 * value.count(b",")
