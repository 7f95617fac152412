"""The picks as the items of a reply, with their reasons in words."""

from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

from flaneur.models import request as r
from flaneur.models.compute.jit import Array
from flaneur.models.features.families import REASONS
from flaneur.models.feedback.adjustments import is_personal
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7
from flaneur.models.messages.replies import Item
from flaneur.models.places.fields import CATEGORY, NAME
from flaneur.models.places.hours import NEVER_SHUTS
from flaneur.models.places.slot_counts import DAYS, PARTS_OF_DAY, part_of
from flaneur.models.questions.boosts import Boosts
from flaneur.models.questions.question import Question
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.shared_state import SharedState

CROWD = 3
"""The fewest visitors of a place that the papers' models call popular."""
WORTH_SAYING = 0.1
"""Coverage is a reason once it adds this much beside the place's relevance."""

EARLIEST, LATEST = (
    int(datetime(*day, tzinfo=UTC).timestamp()) for day in ((1, 1, 3), (9999, 12, 30))
)
"""The epoch seconds between which ISO 8601 can write a time in any zone."""

_BLANK_ITEM: dict[str, Any] = dict.fromkeys(Item.model_fields) | {"boosted": False}
_PARTS_OF_WEEK = [f"{day} {part}" for day in DAYS for part in PARTS_OF_DAY]
# Without a position in the query, nothing may say how near a place is to the last check-in.
_NEAR = {r.LAST_VISIT: "in an area you visit", r.PLACE: "close by", r.POSITION: "{near}"}
_PLAIN = {
    r.MGM: ("in an area you visit",),
    r.BPR: ("like places you have been",),
    r.BPRLR1: ("like places you have been", "in an area you visit"),
}
_part_of = part_of.py_func  # type: ignore[attr-defined]


def item_fields(ranked: RankedList, picks: Array) -> list[dict[str, Any]]:
    """A sensitive place gets no reason that names its category or ties it to the user."""
    request, places = ranked.question.request, ranked.pipeline.shared.places
    poi_ids, text, about = places.fields.poi_ids, places.texts.item, places.categories.for_reply
    anchor, part, beta = request.anchor, _part_of(request.local), request.beta
    least, items, covered = WORTH_SAYING * (1 - beta), [], set()
    for place, lat, lon, hours, attributes, codes, km, relevance, gain, until in picks.tolist():
        item = _BLANK_ITEM.copy()
        categories, main, sensitive = about(text(place, CATEGORY))
        item["poi_id"], item["name"] = poi_ids[place], text(place, NAME)
        item["lat"], item["lon"], item["categories"] = lat / E7, lon / E7, [*categories]
        item["attributes"] = places.attributes.of(attributes) if attributes else {}
        item["relevance"], item["coverage_gain"] = relevance, gain
        item["reasons"] = reasons = [*_words(codes, main, sensitive, anchor, part)]
        if anchor == r.POSITION:
            item["distance_km"] = km
            if "{near}" in reasons:
                away = f"{km:.1f} km away" if km > 0.99 else f"{km * 100 + 0.51:.0f}0 m away"
                reasons[reasons.index("{near}")] = away
        if hours:
            item["is_open"] = until > 0
            if 0 < until < NEVER_SHUTS:
                item["open_until"] = local_time(ranked, place, until)
        if beta * gain > least * relevance and main and main not in covered:
            reasons.append(f"adds {main}")
        covered.add(main)
        items.append(item)
    if request.model != r.BLEND:
        _add_plain_reasons(ranked, picks, items)
    if ranked.adjustments or len(ranked.explored):
        _add_adjustments(ranked, picks, items)
    return items


def local_time(ranked: RankedList, place: int, time: int) -> str:
    """ISO 8601 on a place's own clock."""
    return _iso(ranked.pipeline.shared.places.rows["zone"].item(place), time)


@lru_cache(1024)
def _iso(zone: int, time: int) -> str:
    offset = timezone(timedelta(seconds=timezones.offset_at(zone, time)))
    return datetime.fromtimestamp(min(max(time, EARLIEST), LATEST), offset).isoformat()


@lru_cache(2**14)
def _words(
    codes: int, main: str | None, sensitive: bool, anchor: int, part: int
) -> tuple[str, ...]:
    """The first two different reasons that may be said."""
    said: list[str] = []
    for code in filter(None, codes.to_bytes(4, "little")):
        reason = REASONS[code - 1]
        words: str | None = reason.words
        if words == "{near}":
            words = _NEAR.get(anchor)
        elif sensitive or (not main and "{category}" in reason.words):
            words = reason.discreet
        else:
            words = reason.words.format(category=main, part_of_week=_PARTS_OF_WEEK[part])
        if words and words not in said:
            said.append(words)
    return tuple(said[:2])


def _add_plain_reasons(ranked: RankedList, picks: Array, items: list[dict[str, Any]]) -> None:
    places, model = ranked.pipeline.shared.places, ranked.question.request.model
    for place, item in zip(picks["place"].tolist(), items, strict=True):
        if model in _PLAIN and ranked.pipeline.work.user["distinct"]:
            sensitive = places.categories.for_reply(places.texts[place, CATEGORY])[2]
            item["reasons"][:0] = () if sensitive else _PLAIN[model]
        elif places.rows["visitors"][place] >= CROWD:
            item["reasons"].insert(0, "popular here")


def _add_adjustments(ranked: RankedList, picks: Array, items: list[dict[str, Any]]) -> None:
    chosen = ranked.pipeline.work.selection.chosen[: len(items)].tolist()
    for adjustment in ranked.adjustments:
        for candidate, item in zip(chosen, items, strict=True):
            words = adjustment.reason(ranked.pipeline, candidate)
            if words and words not in item["reasons"]:
                item["reasons"].insert(0, words)
        if isinstance(adjustment, Boosts):
            raised = adjustment.amounts(picks["place"]) > 1e-6
            for is_raised, item in zip(raised.tolist(), items, strict=True):
                item["boosted"] = is_raised
    for candidate in set(ranked.explored.tolist()).intersection(chosen):
        items[chosen.index(candidate)]["reasons"].insert(0, "yet to be discovered")


def heading(question: Question, shared: SharedState) -> dict[str, Any]:
    """The fields that every reply starts with."""
    query, request = question.query, question.request
    city = shared.places.cities.name(request.city) if request.city else None
    is_known = any(map(is_personal, map(question.records.get, query.members)))
    return {
        "request_id": query.request_id,
        "status": "ok",
        "user_id": query.user_id,
        "city": question.area.name if question.area else city,
        "model_version": shared.trained_model.version,
        "personalized": is_known and request.model != r.POPULAR,
        "warnings": list(dict.fromkeys(question.warnings)),
        "beta": request.beta,
        "variety": request.variety,
        "scenario": None,
        "variant": None,
    }
