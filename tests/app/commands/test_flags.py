"""Flags made from the fields of a message."""

import shlex
from typing import Any

import click
import pytest

from flaneur.commands.usage.flags import field_options
from flaneur.models.messages.base import Message, Receipt
from flaneur.models.messages.queries import Query


def fields_of(line, model=Query):
    @click.command()
    @field_options(model)
    def command(fields):
        return fields

    given = command.main(shlex.split(line), standalone_mode=False)
    model.model_validate(given)
    return {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {}),
        ("--user 007 -k 3 --beta 0", {"user_id": "007", "k": 3, "beta": 0}),
        ("--user-id 1.0 --k 3 --model mgm", {"user_id": "1.0", "k": 3, "model": "mgm"}),
        ("--category 'Arts, crafts' --categories [x]", {"categories": ["Arts, crafts", "[x]"]}),
        (
            "--exclude-category a --exclude-poi-id 7",
            {"exclude_categories": ["a"], "exclude_poi_ids": ["7"]},
        ),
        ("--include-visited", {"include_visited": True}),
        ("--no-include-visited", {"include_visited": False}),
        (
            "--after 2:15 --after places:0:1",
            {
                "after": [
                    Receipt(partition=2, offset=15),
                    Receipt(partition=0, offset=1, topic="places"),
                ]
            },
        ),
        ("--poi-id a --poi-ids b", {"poi_ids": ["a", "b"]}),
        ("--user-ids a --user-ids b --city Paris", {"user_ids": ["a", "b"], "city": "Paris"}),
        ("--bbox -74.02,40.7,-73.9,40.8", {"bbox": [-74.02, 40.7, -73.9, 40.8]}),
        (
            "--where vegan --where 'price<=2' --where 'price >= 1' --where wifi=false",
            {"where": {"vegan": True, "price": {"max": 2, "min": 1}, "wifi": False}},
        ),
        (
            """--where cuisine=thai --where cuisine=lao --where zip=007 --where 'chain="7"'""",
            {"where": {"cuisine": ["thai", "lao"], "zip": "007", "chain": "7"}},
        ),
        ("""--where '{"price": {"max": 2}}'""", {"where": {"price": {"max": 2}}}),
        (
            "--boost 2:category=Bar --boost .5:poi_id=7 --boost '1.5:price<=1'",
            {
                "boost": [
                    {"factor": 2, "categories": ["Bar"]},
                    {"factor": 0.5, "poi_ids": ["7"]},
                    {"factor": 1.5, "where": {"price": {"max": 1}}},
                ]
            },
        ),
        (
            """--boost '[{"factor": 2, "poi_ids": ["a", "b"]}]'""",
            {"boost": [{"factor": 2, "poi_ids": ["a", "b"]}]},
        ),
    ],
)
def test_only_the_fields_that_were_given_are_passed_on(line, expected):
    assert fields_of(line) == expected


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--after 2", "PARTITION:OFFSET"),
        ("--bbox 1,2,3", "four numbers"),
        ("--where 'price<2'", "NAME<=NUMBER"),
        ("--where 'price!=2'", "NAME<=NUMBER"),
        ("--where price=1 --where 'price<=2'", "both"),
        ("--where '{price'", "JSON"),
        ("--boost Bar", "FACTOR"),
    ],
)
def test_a_mistake_gets_advice(line, advice):
    with pytest.raises(click.BadParameter, match=advice):
        fields_of(line)


def test_a_new_field_needs_no_flag_to_be_written(tmp_path):
    class Novel(Message):
        moods: list[str] | None = None
        limits: dict[str, Any] | None = None
        steps: int = 3

    (tmp_path / "moods").write_bytes("\ufeffcosy\r\n\r\nloud, late\r\n".encode())
    line = f"""--mood calm --moods-file {tmp_path / "moods"} --limits '{{"a": 1}}' --steps 4"""
    expected = {"moods": ["calm", "cosy", "loud, late"], "limits": {"a": 1}, "steps": 4}
    assert fields_of(line, Novel) == expected
