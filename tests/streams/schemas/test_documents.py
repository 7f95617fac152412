import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft7Validator

from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import ErrorCode
from flaneur.streams.schemas import documents

DOCS = Path(__file__).parents[3] / "docs"
VISIT = {"user_id": 470, "poi_id": "p", "timestamp": 1334325609}


def test_the_committed_documents_are_current():
    committed = {path.name: json.loads(path.read_text()) for path in (DOCS / "schemas").iterdir()}
    assert committed == documents(), "run `flaneur schemas docs/schemas`"


@pytest.mark.parametrize(("name", "document"), documents().items(), ids=documents())
def test_schemas_are_valid_and_references_resolve(name, document):
    schemas = document["components"]["schemas"].values() if name == "asyncapi.json" else [document]
    for schema in schemas:
        Draft7Validator.check_schema(schema)
    for reference in re.findall(r'"\$ref": "#/(.*?)"', json.dumps(document)):
        assert reduce(getitem, reference.split("/"), document)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("checkin", VISIT | {"extra": 1}, VISIT | {"lat": 1}),
        ("checkin", VISIT | {"category": ["a", "b"]}, VISIT | {"lat": 91, "lon": 0}),
        ("forget", {"type": "forget", "user_id": "u"}, {"type": "forget"}),
        ("place", {"poi_id": "p", "name": None}, {"poi_id": ""}),
        ("query", {"request_id": "r"}, {"user_id": "u"}),
        ("query", {"request_id": "r", "k": 500}, {"request_id": "r", "catgories": []}),
    ],
)
def test_schemas_tell_good_from_bad(name, good, bad):
    validator = Draft7Validator(documents()[f"{name}.schema.json"])
    assert validator.is_valid(good)
    assert not validator.is_valid(bad)


def test_the_manual_covers_every_query_field_and_error_code():
    manual = (DOCS / "consuming.md").read_text()
    assert not [n for n in (*Query.model_fields, *get_args(ErrorCode)) if f"`{n}`" not in manual]
