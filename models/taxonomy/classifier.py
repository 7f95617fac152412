"""Which group a category's name belongs to, from its words and its path."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flaneur.models.taxonomy.tree import GROUPS, ROOTS, groups_under
from flaneur.models.taxonomy.words import RULES, Phrase, parts_of, phrase_of, phrases_of


class _Head(NamedTuple):
    group: int
    allows: list[int]


def _index() -> tuple[dict[Phrase, int], dict[Phrase, list[int]]]:
    names: dict[Phrase, int] = {}
    words: dict[Phrase, list[int]] = defaultdict(list)
    for number, group in enumerate(GROUPS[1:], 1):
        names |= dict.fromkeys([phrase_of(group.name), *phrases_of(group.also)], number)
        names |= dict.fromkeys(phrases_of(group.names), number)
        for phrase in phrases_of(group.words):
            words[phrase].append(number)
    for groups in words.values():  # Home alone is a home, and only before a noun is it a shop
        groups.sort(key=lambda number: ROOTS[GROUPS[number].root].name == "Shopping")
    for root in ROOTS[1:]:
        for phrase in phrases_of(f"{root.name},{root.also}"):
            words[phrase].insert(0, root.groups[0])
    return names, dict(words)


_NAMES, _WORDS = _index()
_HEADS = {
    noun: _Head(
        groups_under(head["group"])[0], [n for each in head["allows"] for n in groups_under(each)]
    )
    for head in RULES["heads"]
    for (noun,) in phrases_of(head["nouns"])
}
_ENCLOSES = {phrase_of(name): groups_under(title)[0] for name, title in RULES["encloses"].items()}
_VAGUE = set(phrases_of(RULES["vague"]))
_FILLER = {word for (word,) in phrases_of(RULES["filler"])}
_SENSITIVE = set(phrases_of(RULES["sensitive"]))
_BROAD = {
    phrase: root.groups[0]
    for root in ROOTS[1:]
    for phrase in phrases_of(f"{root.name},{root.also}")
    if root.name in ("Health", "Education", "Government", "Transport", "Sports", "Nightlife")
}


def group_of(path: Sequence[Phrase]) -> int:
    """The group of the narrowest step that is recognised, or 0."""
    for depth in range(len(path) - 1, -1, -1):
        step, above = path[depth], path[:depth]
        # OpenStreetMap's shop=wine is a wine shop, and its office=estate_agent an office.
        noun = above[-1] if above and len(above[-1]) == 1 and above[-1][0] in _HEADS else ()
        complete = step in _NAMES or step[-1] in _HEADS
        group = _group_of_step(step if complete else step + noun)
        if group:
            return _enclosed(group, above)
    return 0


def listed_group(step: Phrase) -> int:
    """The group that lists exactly this name, or 0."""
    return _NAMES.get(step) or _WORDS.get(step, [0])[0]


def has_sensitive_word(step: Phrase) -> bool:
    return not _SENSITIVE.isdisjoint(parts_of(step))


def essence(step: Phrase) -> frozenset[str]:
    """The words that tell a name from the others of its group."""
    return frozenset(step) - _FILLER or frozenset(step)


def _group_of_step(step: Phrase) -> int:
    if step in _VAGUE:
        return 0
    return listed_group(step) or _enclosed(_guess(step), [step])


def _guess(step: Phrase) -> int:
    head = _HEADS.get(step[-1])
    for part in parts_of(step):
        if head and len(part) == 1:  # no longer name ends in the head noun
            return _narrowed(head, step[:-1])
        if part in _NAMES:
            return _NAMES[part]
    rest = tuple(word for word in step if word not in _FILLER and (word,) not in _VAGUE)
    if rest != step and rest:
        return _group_of_step(rest)
    return next((_BROAD[part] for part in parts_of(step) if part in _BROAD), 0)


def _narrowed(head: _Head, modifiers: Phrase) -> int:
    for part in parts_of(modifiers):
        meanings = [_NAMES.get(part, 0), *_WORDS.get(part, ())]
        if allowed := [group for group in meanings if group in head.allows]:
            return allowed[0]
    return head.group


def _enclosed(group: int, steps: Sequence[Phrase]) -> int:
    """The group of the campus, airport or the like that one of these steps starts with."""
    if not GROUPS[group].private:
        for step in steps:
            if whole := _ENCLOSES.get(step[:1]) or _ENCLOSES.get(step[:2]):
                return whole
    return group
