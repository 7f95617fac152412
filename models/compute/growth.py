"""Arrays that grow."""

from typing import Any, TypeVar

import numpy as np

from flaneur.models.compute.jit import Array


def with_room(array: Array, size: int, axis: int = 0) -> Array:
    """The array, or a zero-padded copy with room to spare if it is shorter than `size`."""
    if array.shape[axis] >= size:
        return array
    shape = list(array.shape)
    shape[axis] = size + size // 2
    larger = np.zeros(shape, array.dtype)
    larger[tuple(slice(length) for length in array.shape)] = array
    return larger


Group = TypeVar("Group", bound=Any)


def grown(group: Group, size: int, *names: str, axis: int = 0) -> Group:
    """The group with room for `size` rows in each of the named arrays."""
    if getattr(group, names[0]).shape[axis] >= size:
        return group
    return group._replace(**{name: with_room(getattr(group, name), size, axis) for name in names})
