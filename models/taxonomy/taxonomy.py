"""The category tree with a namespace's own additions."""

from collections.abc import Iterable
from typing import NamedTuple

from flaneur.models.settings import ModelSettings
from flaneur.models.taxonomy.classifier import essence, group_of, has_sensitive_word, listed_group
from flaneur.models.taxonomy.tree import GROUPS, ROOTS, groups_under
from flaneur.models.taxonomy.words import RULES, Phrase, path_of, phrases_of, split_path


class Node(NamedTuple):
    """A category's place in the tree."""

    path: list[Phrase]
    group: int


class Label(NamedTuple):
    group: int
    root: int
    errand: bool
    private: bool
    sensitive: bool
    known: bool
    """Whether the tree or a setting says what kind of place this is."""


def _titles() -> dict[Phrase, set[int]]:
    """The groups that each name of a whole root or group covers."""
    listed = [(f"{g.name.replace(',', '')},{g.also}", {n}) for n, g in enumerate(GROUPS)]
    listed += [(f"{root.name},{root.also}", set(root.groups)) for root in ROOTS]
    listed += [
        (name, {number for title in titles for number in groups_under(title)})
        for name, titles in RULES["covers"].items()
    ]
    return {title: groups for names, groups in listed for title in phrases_of(names)}


_TITLES = _titles()
_SIDELINES = set(phrases_of(RULES["sidelines"]))


class Branch:
    """A name as a filter: the category that it names, and all below it."""

    def __init__(self, node: Node) -> None:
        self._path, self._group = node
        self._words = essence(node.path[-1])
        # Pizza covers what Pizza Place does, but a Sports Store is not the root Sports.
        alike = (groups for title, groups in _TITLES.items() if essence(title) == self._words)
        self._groups = _TITLES.get(node.path[-1]) or next(
            (groups for groups in alike if node.group in groups), set()
        )

    def covers(self, node: Node) -> bool:
        if node.group in self._groups:
            return True
        if self._group and node.group == self._group and self._words <= set(node.path[-1]):
            return True
        steps = len(self._path)
        return any(node.path[i : i + steps] == self._path for i in range(len(node.path)))


class Taxonomy:
    """Labels category names. The settings come before the built-in tree, except for homes."""

    def __init__(self, settings: ModelSettings) -> None:
        self._moved = {
            tuple(path_of(name)): group_of(path_of(like))
            for name, like in settings.category_groups.items()
        }
        self._private = self._branches(settings.private_categories)
        self._errands = self._branches(settings.errand_categories)
        self._destinations = self._branches(settings.destination_categories)
        self._sensitive = self._branches(settings.sensitive_categories)

    def node(self, name: str) -> Node:
        # A name of symbols alone, such as an emoji, is its own word.
        path = path_of(name) or [(name.strip(),)]
        if not GROUPS[listed_group(path[-1])].private:
            for end in range(len(path), 0, -1):
                for start in range(end):
                    if group := self._moved.get(tuple(path[start:end])):
                        return Node(path, group)
        return Node(path, group_of(path))

    def branch(self, name: str) -> Branch:
        return Branch(self.node(name))

    def label(self, node: Node) -> Label:
        private, errand, destination, sensitive = (
            any(branch.covers(node) for branch in branches)
            for branches in (self._private, self._errands, self._destinations, self._sensitive)
        )
        group = GROUPS[node.group]
        return Label(
            group=node.group,
            root=group.root,
            errand=(group.errand or errand) and not destination,
            private=group.private or private,
            sensitive=group.sensitive or sensitive or any(map(has_sensitive_word, node.path)),
            known=bool(node.group) or private or errand or destination,
        )

    def label_of_place(self, names: Iterable[str]) -> Label:
        nodes = sorted(map(self.node, names), key=lambda node: node.path[-1] in _SIDELINES)
        labels = list(map(self.label, nodes))
        return next((label for label in labels if label.known), labels[0])._replace(
            private=any(label.private for label in labels),
            sensitive=any(label.sensitive for label in labels),
        )

    @staticmethod
    def last_step(name: str) -> str:
        return (split_path(name) or [name])[-1].replace("_", " ")

    def _branches(self, names: Iterable[str]) -> list[Branch]:
        return [self.branch(name) for name in names if name.strip()]
