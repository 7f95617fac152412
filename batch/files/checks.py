"""Holds a file's messages to the rules that the workers apply."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from flaneur.batch.files.kinds import Kind
from flaneur.models.messages import Forget, explain


def refusals(kind: Kind, values: Sequence[bytes]) -> Iterator[tuple[int, str]]:
    """The position of each invalid message, and what is wrong with it."""
    for position, value in enumerate(values):
        model = Forget if value.startswith(b'{"type"') else kind.model
        try:
            model.__pydantic_validator__.validate_json(value)
        except ValidationError as error:
            yield position, explain(error)
