"""Short lists kept from newest to oldest, with 0 for an empty entry.

A list of pairs is two rows: the keys, and a value for each.
"""

from flaneur.models.compute.jit import Array, inline, part


@inline
def push(values: Array, value: int, replacing: int) -> None:
    """Put a value first, in place of the one at an index."""
    for i in range(replacing, 0, -1):
        values[i] = values[i - 1]
    values[0] = value


@inline
def find(values: Array, value: int) -> int:
    """The index of a value, or else the last index, whose holder is the one to lose."""
    i = 0
    while i < len(values) - 1 and values[i] != value:
        i += 1
    return i


@inline
def drop(values: Array, at: int) -> None:
    for i in range(at, len(values) - 1):
        values[i] = values[i + 1]
    values[-1] = 0


@part
def promote(pairs: Array, key: int, value: int) -> None:
    """Put a key first, with a new value."""
    at = find(pairs[0], key)
    push(pairs[0], key, at)
    push(pairs[1], value, at)


@part
def drop_pair(pairs: Array, key: int) -> None:
    at = find(pairs[0], key)
    if pairs[0, at] == key:
        drop(pairs[0], at)
        drop(pairs[1], at)
