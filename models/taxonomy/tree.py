"""The roots and groups of the category tree, as read from its data files."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.taxonomy.words import RULES, read_data

_INHERITED = ("stay", "rhythm", "errand", "private", "sensitive")
_LEAST_RHYTHM = 0.02  # a guess never rules an hour out, and so has a logarithm


class Group(NamedTuple):
    """Categories that are one flavour of place, such as Bar, Pub and Sports Bar."""

    name: str
    root: int
    stay: int
    rhythm: str
    errand: bool = False
    private: bool = False
    sensitive: bool = False
    also: str = ""
    names: str = ""
    words: str = ""


class Root(NamedTuple):
    name: str
    also: str
    groups: range


def _read() -> tuple[list[Root], list[Group]]:
    roots, groups = [Root("", "", range(1))], [Group("", 0, 45, "waking")]
    for name, root in (read_data("destinations") | read_data("errands")).items():
        inherited = {key: root[key] for key in _INHERITED if key in root}
        first = len(groups)
        groups += [
            Group(title, len(roots), **(inherited | group))
            for title, group in root.items()
            if isinstance(group, dict)
        ]
        roots.append(Root(name, root.get("also", ""), range(first, len(groups))))
    return roots, groups


ROOTS, GROUPS = _read()
"""By number. Number 0 is for categories that the tree does not recognise."""

# Give these to a kernel as arguments: as globals they would be frozen into its cached code.
ROOT_OF = np.array([group.root for group in GROUPS], np.uint8)
STAY_MINUTES = np.array([group.stay for group in GROUPS], np.int32)
"""[group]: the length of a typical visit."""
RHYTHM = np.maximum(
    np.array([list(map(int, RULES["rhythms"][group.rhythm])) for group in GROUPS]) / 9,
    _LEAST_RHYTHM,
).astype(np.float32)
"""[group, local hour]: how likely a visit is to be possible and apt, above 0 and up to 1."""


def groups_under(title: str) -> range:
    """The groups of the root or group that has exactly this name."""
    for root in ROOTS:
        if root.name == title:
            return root.groups
    number = [group.name for group in GROUPS].index(title)
    return range(number, number + 1)


def as_data() -> list[dict[str, Any]]:
    """The tree as plain lists and dicts."""
    shown = ("name", "errand", "private", "sensitive")
    return [
        {
            "name": root.name,
            "groups": [{key: getattr(GROUPS[n], key) for key in shown} for n in root.groups],
        }
        for root in ROOTS[1:]
    ]
