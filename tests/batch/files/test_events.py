"""Events other than check-ins, in files and exports."""

import json

import pytest

from flaneur.batch.files.export import read_export, write_export
from flaneur.models.messages.events import EVENT_TYPES
from tests.support.files import json_lines, pandas_csv

WHEN = {"user_id": "u", "timestamp": "2024-05-01T10:00:00+00:00"}
VISIT = WHEN | {"poi_id": "p"}
EVENTS = [
    *({"type": name} | VISIT for name in ("like", "save", "click", "dislike")),
    {"type": "shown", **WHEN, "poi_ids": ["p", "007"], "scenario": "home", "variant": "a"},
    {"type": "tastes", **WHEN, "categories": ["Bar"], "exclude_categories": ["Gym", "Pub"]},
    {"type": "undo", **VISIT, "of": "like"},
    {"type": "merge", **WHEN, "into": "v"},
    {"type": "forget", "user_id": "u"},
]


@pytest.mark.parametrize("save", [json_lines, pandas_csv])
def test_every_type_of_event_is_read_in_order(read, save):
    assert {event["type"] for event in EVENTS} | {"checkin"} == EVENT_TYPES.keys()
    messages, bad = read(save(*EVENTS, {"type": "checkin"} | VISIT))
    assert not bad
    assert messages[:-1] == EVENTS
    assert {name: value for name, value in messages[-1].items() if value} == VISIT


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"type": "view"} | VISIT, "type: must be one of"),
        ({"type": "forget"} | VISIT, "undo"),
        ({"type": "merge"} | WHEN, "into"),
        ({"type": "like"} | VISIT | {"timestamp": "2024-05-01 10:00"}, "no UTC offset"),
    ],
)
@pytest.mark.parametrize("save", [json_lines, pandas_csv])
def test_a_bad_event_is_never_taken_for_a_visit(read, save, event, reason):
    messages, bad = read(save(EVENTS[0], event))
    assert messages == EVENTS[:1]
    assert reason in bad.popitem()[1]


def test_a_type_column_may_mean_something_else(read):
    row = VISIT | {"type": "Restaurant"}
    assert read(pandas_csv(row)) == read(json_lines(row), columns={"type": ""}) == ([VISIT], {})
    assert read(pandas_csv(row), columns={"category": "type"})[0][0]["category"] == "Restaurant"
    table = pandas_csv(VISIT | {"action": "Like"})
    assert read(table, columns={"type": "action"})[0] == EVENTS[:1]


def exported(folder):
    values = (json.loads(value) for batch in read_export(folder) for value in batch.values)
    return [{k: v for k, v in message.items() if v is not None} for message in values]


def test_an_export_carries_them_and_every_place_field(tmp_path):
    place = {"poi_id": "1.0", "hours": "-ask", "same_as": "=2", "source": "[osm]"}
    place["attributes"] = {"=a": "=b", "n": 2, "l": ["x" * 500] * 32} | {
        f"long{n}": ["y" * 500] * 32 for n in range(9)
    }
    places = [place, {"poi_id": "gone", "deleted": True}]
    odd = {"type": "tastes", **WHEN, "categories": ["[a, b]", " NULL "]}
    manifest = write_export(tmp_path, [*EVENTS[:-1], odd, VISIT], places, [])
    assert (manifest.checkins, manifest.events) == (1, len(EVENTS))
    assert exported(tmp_path) == [*places, VISIT, *EVENTS[:-1], odd]


def test_an_export_of_the_first_format_opens(tmp_path):
    files = {
        "manifest.json": '{"version":1,"checkins":1,"places":1,"erasures":0}\n',
        "erasures.jsonl": "",
        "places.csv": "poi_id,name,lat,lon,category,city,closed,private,flaneur_export\r\n"
        "p,'=Tap,,,,,true,,1\r\n",
        "checkins.csv": "user_id,poi_id,timestamp,lat,lon,category,city,name,flaneur_export\r\n"
        "u,p,2024-05-01T10:00:00+00:00,,,,,,1\r\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert exported(tmp_path) == [{"poi_id": "p", "name": "=Tap", "closed": True}, VISIT]
