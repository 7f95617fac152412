"""Writes, read-back and erasure over HTTP."""

import json
import os
import re
import subprocess
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest

from flaneur import Client
from flaneur.models.messages.sizes import MAX_BATCH_LENGTH
from flaneur.streams.kafka.topics import Admin
from tests.support.commands import PATIENCE
from tests.support.tools import program

MANUAL = (Path(__file__).parents[3] / "docs" / "http.md").read_text(encoding="utf-8")
WHEN = 1_700_000_000
OSLO = {"lat": 59.913, "lon": 10.752}


def waiting_for(stored):
    """The query string that waits for a reply's receipts."""
    last = {(each.get("topic"), each["partition"]): each["offset"] for each in stored["receipts"]}
    return "&".join(f"after={t + ':' if t else ''}{p}:{offset}" for (t, p), offset in last.items())


def ends(site):
    settings = site.flaneur.settings
    return Admin(settings).extents(f"{settings.namespace}.checkins", f"{settings.namespace}.places")


def test_the_manuals_loop_runs(site, tmp_path):
    script, expected = re.search(r"```js\n(.*?)```\n\n```text\n(.*?)```", MANUAL, re.S).groups()
    (tmp_path / "loop.mjs").write_text(script, encoding="utf-8")
    env = os.environ | {"FLANEUR_URL": site.url.rstrip("/")}
    done = subprocess.run(
        [program("node"), tmp_path / "loop.mjs"], env=env, capture_output=True, timeout=PATIENCE
    )
    assert done.stdout.decode() == expected, done.stderr


@pytest.mark.parametrize("poi_id", ["plain", "a/b?c#d%2F {e} é\n+"])
def test_a_place_reads_back_as_it_was_sent_until_it_is_deleted(site, poi_id):
    path = f"/places/{quote(poi_id, safe='')}"
    place = {"poi_id": poi_id, "name": "Kaffe", "category": ["Café", "Bar"], **OSLO}
    place |= {"hours": "Mo-Fr 08:00-17:00", "attributes": {"price": 2}}
    assert site.call(path)[0] == 404
    _, stored = site.call("/places", [place | {"name": "Old"}, place])
    assert site.call(f"{path}?{waiting_for(stored)}") == (200, place)

    _, stored = site.call("/places", {"poi_id": poi_id, "deleted": True})
    assert site.call(f"{path}?{waiting_for(stored)}")[1]["error"]["code"] == "not_found"


def test_a_whole_history_comes_in_pages_that_new_events_do_not_shift(site):
    user = {"user_id": "long/life"}
    path = "/users/long%2Flife?limit=400"
    visits = [user | {"poi_id": f"h{n % 2}", "timestamp": WHEN + n // 2} for n in range(1500)]
    like = user | {"type": "like", "poi_id": "h0", "timestamp": WHEN + 350}
    _, stored = site.call("/events", [*visits, like])
    assert len({each["partition"] for each in stored["receipts"]}) == 1
    offsets = [each["offset"] for each in stored["receipts"]]
    assert offsets == sorted(set(offsets)) and len(offsets) == 1501

    pages = [site.call(f"{path}&{waiting_for(stored)}")[1]]
    _, stored = site.call("/events", user | {"poi_id": "h0", "timestamp": WHEN + 9999})
    while cursor := pages[-1]["next"]:
        pages.append(site.call(f"{path}&cursor={cursor}&{waiting_for(stored)}")[1])
    assert [(len(page["events"]), page["total"]) for page in pages] == [
        *((400, 1501), (400, 1502), (400, 1502), (301, 1502))
    ]
    events = [event for page in pages for event in page["events"]]
    assert len({json.dumps(event) for event in events}) == 1501
    assert [event["poi_id"] for event in events if event.get("type") == "like"] == ["h0"]
    times = [event["timestamp"][:19] for event in events]
    assert times == sorted(times, reverse=True)

    assert site.call("/users/long%2Flife", method="DELETE")[0] == 200
    assert site.call(path)[0] == 404


GOOD = {"user_id": "never", "poi_id": "never", "timestamp": WHEN}


@pytest.mark.parametrize(
    ("path", "bad", "words"),
    [
        ("/events", {"user_id": "u", "timestamp": WHEN}, "poi_id"),
        ("/events", GOOD | {"type": "not_interested"}, "type"),
        ("/events", GOOD | {"type": "forget"}, "undo"),
        ("/events", GOOD | {"timestamp": "2199-01-01T00:00Z"}, "future"),
        ("/events", [GOOD], "object"),
        ("/places", {"poi_id": "p", "lat": 1}, "together"),
        (
            "/places",
            {"poi_id": "p", "attributes": dict.fromkeys(range(64), ["x" * 512] * 9)},
            "limit",
        ),
    ],
)
def test_a_bad_element_is_named_and_nothing_is_stored(site, path, bad, words):
    before = ends(site)
    status, reply = site.call(path, [GOOD, GOOD, bad, GOOD])
    assert (status, reply["error"]["index"]) == (400, 2)
    assert (
        reply["error"]["message"].startswith("element 2: ") and words in reply["error"]["message"]
    )
    assert ends(site) == before


def test_batches_have_a_longest_and_may_be_empty(site):
    assert site.call("/events", [])[1]["receipts"] == []
    assert site.call("/events", [GOOD] * (MAX_BATCH_LENGTH + 1))[0] == 413


def test_a_filter_of_ten_thousand_ids_fits_through_every_interface(site, tmp_path):
    best = site.call("/recommend", {"k": 2, "beta": 0})[1]["items"][0]["poi_id"]
    ids = [*(f"{uuid.UUID(int=n)}:{n:040}" for n in range(9999)), best]
    query = {"k": 2, "beta": 0, "exclude_poi_ids": ids}
    (tmp_path / "ids").write_text("\r\n".join(ids))
    flags = ["-k", 2, "--beta", 0, "--exclude-poi-ids-file", tmp_path / "ids"]
    with Client(site.flaneur.settings, timeout=PATIENCE) as client:
        replies = [
            site.call("/recommend", query)[1],
            client.recommend(**query).model_dump(),
            site.flaneur.json("recommend", *flags, "--timeout", PATIENCE),
        ]
    for reply in replies:
        assert len(reply["items"]) == 2 and best not in [each["poi_id"] for each in reply["items"]]
