"""The routes of a real worker."""

import json
import re
import time
from pathlib import Path
from typing import get_args

import pytest
from openapi_schema_validator import validate as validate_body
from openapi_spec_validator import validate as validate_document

from flaneur.models.messages.replies import ErrorCode
from flaneur.streams.http.errors import HttpCode, status_of

MANUAL = (Path(__file__).parents[3] / "docs" / "http.md").read_text(encoding="utf-8")
PARIS = {"south": 48, "west": 2, "north": 49, "east": 3}


@pytest.fixture(scope="module")
def document(site):
    return site.call("/openapi.json")[1]


def test_the_openapi_document_is_valid(document):
    validate_document(document)


@pytest.mark.parametrize(
    ("query", "expected", "code"),
    [
        ({}, 200, None),
        ({"request_id": "r1", "user_id": "u7", "k": 3}, 200, None),
        ({"user_id": "stranger", "lat": 48.853, "lon": 2.349, "radius_km": 1}, 200, None),
        ({"request_id": "r2", "catagories": ["Bar"]}, 400, "invalid_query"),
        ({"k": 501}, 400, "invalid_query"),
        ({"request_id": "r3", "city": "Atlantis"}, 422, "unknown_city"),
    ],
)
def test_replies_are_as_the_document_says(site, document, query, expected, code):
    status, reply = site.call("/recommend", query)

    assert (status, reply.get("error", {}).get("code")) == (expected, code)
    assert reply["request_id"] == query.get("request_id")
    assert code or len(reply["items"]) == query.get("k", 10)
    response = document["paths"]["/recommend"]["post"]["responses"][str(status)]
    schema = response["content"]["application/json"]["schema"]
    validate_body(reply, schema | {"components": document["components"]})


def test_a_check_in_shows_in_the_answer_that_waits_for_it(site):
    best = site.call("/recommend", {"user_id": "u3"})[1]["items"][0]["poi_id"]
    checkin = {"user_id": "u3", "poi_id": best, "timestamp": time.time()}
    [receipt] = site.call("/events", checkin)[1]["receipts"]
    _, reply = site.call("/recommend", {"user_id": "u3", "k": 500, "after": receipt})
    assert best not in [item["poi_id"] for item in reply["items"]]


def test_the_backdrop_has_every_place_in_the_box_but_homes(site, world):
    public = [place for place in world.catalogue if place["category"] != "Home (private)"]
    east = [place["lon"] for place in public if place["lon"] >= 2.35]
    assert len(east) < len(public) < len(world.catalogue)

    _, dots = site.call("/map/places", PARIS | {"west": 2.35})
    assert sorted(dots["lon"]) == pytest.approx(sorted(east), abs=1e-5)
    assert (
        site.call("/map/places", {"south": -1, "west": -1, "north": 1, "east": 1})[1]["lat"] == []
    )


def test_metrics_are_prometheus_text(site):
    status, text = site.call("/metrics")
    assert status == 200
    assert "# TYPE flaneur_" in text


def test_the_manuals_examples_and_error_codes_are_true(site):
    status, reply = site.call("/recommend", json.loads(re.search("-d '(.+)'", MANUAL)[1]))
    assert (status, reply["personalized"], len(reply["items"])) == (200, True, 3)
    assert json.dumps(site.call("/recommend", {"k": 501})[1]) in MANUAL
    for code in (*get_args(ErrorCode), *get_args(HttpCode)):
        status = status_of(code)
        assert re.search(rf"^\|[^|]*{status}[^|]*\|[^|]*`{code}`", MANUAL, re.MULTILINE), code
