"""Groups, days out, scenarios and campaigns, through every interface of one deployment."""

import asyncio
import json
import re
from pathlib import Path

import jsonschema
import pytest
from pyarrow import parquet

from flaneur import AsyncClient, Client, QueryError
from flaneur.streams.schemas import documents
from tests.support import topics
from tests.support.commands import PATIENCE

START = "2025-06-14T11:00:00+02:00"
CENTRE = {"lat": 48.853, "lon": 2.349}
PATIENT = ["--timeout", PATIENCE]
MANUAL = (Path(__file__).parents[3] / "docs" / "scenarios.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def client(site):
    with Client(site.flaneur.settings, timeout=PATIENCE) as client:
        yield client


def test_a_day_out_is_the_same_through_every_interface(site, client):
    settings = site.flaneur.settings
    query = {"request_id": "day", "user_id": "u7", "start": START, "stops": 3, **CENTRE}
    status, plan = site.call("/plan", query)
    assert (status, len(plan["stops"])) == (200, 3)
    jsonschema.validate(plan, documents()["plan.schema.json"])

    async def ask():
        async with AsyncClient(settings, timeout=PATIENCE) as client:
            return await client.plan(**query)

    flags = [word for name, v in query.items() for word in (f"--{name.replace('_', '-')}", v)]
    assert client.plan(**query).model_dump() == asyncio.run(ask()).model_dump() == plan
    assert site.flaneur.json("plan", *flags, *PATIENT) == plan
    table = site.flaneur.run("plan", *flags, *PATIENT).stdout
    for stop in plan["stops"]:
        assert re.search(f"{stop['arrive'][11:16]}.*{re.escape(stop['name'])}", table)

    with topics.Reader(settings, "recommendations") as replies:
        raw = query | {"type": "plan", "request_id": "raw"}
        topics.send(settings, "queries", [raw, raw | {"request_id": "bad", "stops": 0}])
        assert replies.find(request_id="raw")["stops"] == plan["stops"]
        assert replies.find(request_id="bad")["error"]["message"].startswith("stops")


def test_a_groups_list_reflects_what_the_client_sent_for_each_member(client):
    members = [f"member{n}" for n in range(4)]
    query = {"user_ids": members, "timestamp": START, "k": 30, "explore": 0, **CENTRE}
    replies = [client.recommend(**query)]
    for member, category in zip(members, ("Bar", "Museum", "Park", "Café"), strict=True):
        places = client.recommend(categories=[category], open="any", k=4, **CENTRE).items
        client.send([{"user_id": member, "poi_id": p.poi_id, "timestamp": START} for p in places])
        replies.append(client.recommend(**query))
    assert [reply.personalized for reply in replies] == [False, True, True, True, True]
    assert len({tuple(item.poi_id for item in reply.items) for reply in replies}) == 5


def test_any_event_shows_in_the_clients_next_answer(client):
    query = {"user_id": "u9", "timestamp": START, "explore": 0}
    best = client.recommend(**query).items[0].poi_id
    dislike = {"type": "dislike", "user_id": "u9", "poi_id": best, "timestamp": 1_700_000_000}
    client.send(dislike)
    assert best not in [item.poi_id for item in client.recommend(**query).items]
    undo = dislike | {"type": "undo", "of": "dislike"}
    with pytest.raises(ValueError, match="element 1: poi_id"):
        client.send([undo, undo | {"poi_id": None}])
    assert best not in [item.poi_id for item in client.recommend(**query).items]
    assert len(client.send([undo, undo])) == 2
    assert best in [item.poi_id for item in client.recommend(**query).items]


def test_an_unknown_place_is_an_error_and_other_doubts_are_shown(site, client):
    status, reply = site.call("/recommend", {"similar_to": "nowhere"})
    assert (status, reply["error"]["code"]) == (422, "unknown_place")
    with pytest.raises(QueryError) as refused:
        client.recommend(from_poi_id="nowhere")
    assert refused.value.code == "unknown_place"

    flags = ["--exclude-category", "Dirigibles", "--explain", "nowhere"]
    reply = client.recommend(exclude_categories=["Dirigibles"], explain=["nowhere"])
    shown = site.flaneur.run("recommend", *flags, *PATIENT).stdout
    assert f"Warning: {reply.warnings[0]}" in shown and "Dirigibles" in shown
    assert f"nowhere: {reply.explanations[0].message}" in shown


def test_a_scenario_goes_live_changes_and_goes_with_no_restart(site, client):
    def ask(user_id="u7", **fields):
        return site.call("/recommend", {"user_id": user_id, "scenario": "feed", **fields})

    feed = json.loads(re.search(r"<<'END'\n(.*?)END", MANUAL, re.S)[1])
    site.flaneur.run("scenario", "set", "feed", "-", input=json.dumps(feed))
    replies = [ask(f"u{n}")[1] for n in range(12)]
    assert {(r["scenario"], r["variant"], r["beta"], len(r["items"])) for r in replies} == {
        ("feed", "control", 0.3, 20),
        ("feed", "varied", 0.6, 20),
    }
    varied = next(reply["user_id"] for reply in replies if reply["variant"] == "varied")
    flags = ["--user", varied, "--scenario", "feed", "-k", 10, *PATIENT]
    for reply in (
        client.recommend(user_id=varied, scenario="feed", k=10).model_dump(),
        site.flaneur.json("recommend", *flags),
    ):
        assert (reply["variant"], reply["beta"], len(reply["items"])) == ("varied", 0.6, 10)
    assert site.flaneur.json("scenario", "list") == {"feed": feed}

    site.flaneur.run("scenario", "set", "feed", "-", input='{"defaults": {"k": 1, "stops": 2}}')
    assert len(ask()[1]["items"]) == 1
    assert len(client.plan(scenario="feed", start=START, **CENTRE).stops) == 2
    bad = site.flaneur.run(
        "scenario", "set", "feed", "-", input='{"defaults": {"k": 0}}', check=False
    )
    assert (bad.returncode, len(ask()[1]["items"])) == (1, 1) and "defaults: k" in bad.stderr
    site.flaneur.run("scenario", "remove", "feed")
    assert ask()[0] == 400


def test_every_users_list_goes_to_a_file(site, client, tmp_path):
    odd = ["=1+1", "007", 'a,"b"\nc']
    client.send([{"user_id": u, "poi_id": "p1", "timestamp": 1_700_000_000} for u in [*odd, "old"]])
    client.send(type="merge", user_id="old", into="007")
    client.wait_until_applied()
    query = {"k": 3, "timestamp": START, "explore": 0}
    flags = ["-k", 3, "--timestamp", START, "--explore", 0]
    site.flaneur.run("recommend", "--all-users", "--out", tmp_path / "lists.parquet", *flags)

    lists = {}
    for row in parquet.read_table(tmp_path / "lists.parquet").to_pylist():
        lists.setdefault(row["user_id"], []).append((row["rank"], row["poi_id"]))
    assert {*odd, "u7"} <= lists.keys() and "old" not in lists
    assert {len(each) for each in lists.values()} == {3}
    for user_id in [*odd, *sorted(lists)[-10:]]:
        items = client.recommend(user_id=user_id, **query).items
        assert lists[user_id] == [(rank, item.poi_id) for rank, item in enumerate(items, 1)]

    nowhere = ["--out", tmp_path / "none.csv", "--city", "Atlantis", "--processes", 1]
    failed = site.flaneur.run("recommend", "--all-users", *nowhere, check=False)
    assert failed.returncode == 1 and "unknown_city" in failed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["lists.parquet"]
