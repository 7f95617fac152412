"""Making a reply from values that are known to be valid."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

Reply = TypeVar("Reply", bound=BaseModel)

_SET_VALUES, _SET_GIVEN, _SET_EXTRA, _SET_PRIVATE = (
    vars(BaseModel)[name].__set__
    for name in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)


@cache
def _all_fields(model: type[BaseModel]) -> set[str]:
    """Instances can share it, since setting a field adds nothing to it."""
    return set(model.model_fields)


def trusted(model: type[Reply], values: dict[str, Any]) -> Reply:
    """`model_construct` for a complete set of values, at a tenth of its cost."""
    instance = object.__new__(model)
    _SET_VALUES(instance, values)
    _SET_GIVEN(instance, _all_fields(model))
    _SET_EXTRA(instance, None)
    _SET_PRIVATE(instance, None)
    return instance
