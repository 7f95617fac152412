"""Dates as people spell them, and the order of day, month and year in a file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import get_args

from flaneur.batch.files.options import DateOrder, FileError

ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(at|of)\b")


@lru_cache(maxsize=16_384)
def readings(text: str) -> dict[DateOrder, date]:
    """What a date means under each order in which it is valid."""
    words = re.findall(r"[^\W\d]+|\d+", _FILLER.sub(" ", text.casefold()).replace("sept ", "sep "))
    if len(words) != 3:
        return {}
    orders: dict[DateOrder, DateOrder] = {order: order for order in ORDERS}
    if words[0].isalpha():
        orders = dict.fromkeys(ORDERS, "mdy")
    elif len(words[0]) == 4:
        orders = dict.fromkeys(ORDERS, "ymd")
    elif words[1].isalpha():
        orders = dict.fromkeys(ORDERS, "dmy")

    found = {}
    for asked, order in orders.items():
        day, month, year = (words[order.index(part)] for part in "dmy")
        month_code = "%m" if month.isdigit() else "%b" if len(month) == 3 else "%B"
        with suppress(ValueError):
            pattern = f"%d {month_code} {'%Y' if len(year) == 4 else '%y'}"
            found[asked] = datetime.strptime(f"{day} {month} {year}", pattern).date()
    return found


def needs_order(text: str) -> bool:
    """Whether this is a date whose meaning or validity depends on the order."""
    found = readings(text)
    return bool(found) and len({found.get(order) for order in ORDERS}) > 1


def settle_order(dates: Iterable[tuple[int, str]]) -> DateOrder | None:
    """The order that a file's (line, date) pairs prove, or None if all read the same in any."""
    possible = set(ORDERS)
    examples: dict[frozenset[DateOrder], tuple[int, str]] = {}
    for line, text in dates:
        if not needs_order(text):
            continue
        found = readings(text)
        possible &= found.keys()
        if not possible:
            raise FileError(
                f"line {line}: the date {text} is in another order than those above it; "
                "correct the file, or pass --date-order dmy or mdy to leave such rows out"
            )
        for a in found:
            for b in found:
                if found[a] != found[b]:
                    examples.setdefault(frozenset((a, b)), (line, text))
    for pair, (line, text) in examples.items():
        if pair <= possible:
            choices = " or ".join(
                f"--date-order {order} ({day.day} {day:%B %Y})"
                for order, day in readings(text).items()
                if order in possible
            )
            raise FileError(f"line {line}: the date {text} is ambiguous; pass {choices}")
    return possible.pop() if len(possible) == 1 else None
