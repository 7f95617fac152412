"""The clients, `flaneur recommend` and the manual's examples, against running workers."""

import asyncio
import csv
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest

from flaneur import AsyncClient, Client, QueryError
from flaneur.batch.generate import generate
from flaneur.commands.options import environment
from flaneur.streams.schemas import documents
from tests.support import topics
from tests.support.commands import PATIENCE
from tests.support.tools import program

PARIS = {"lat": 48.85, "lon": 2.35, "radius_km": 5, "k": 50}
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
DOCS = Path(__file__).parents[3] / "docs"


def ids(reply):
    return {item.poi_id for item in reply.items}


def test_a_client_sees_its_own_check_ins_and_erasures(live):
    for n in range(5):
        live.client.check_in(user_id=470, poi_id=f"p{n}")
        assert ids(live.client.recommend(user_id="470", **PARIS)) == {
            f"p{m}" for m in range(n + 1, 12)
        }
    live.client.forget(470)
    assert not live.client.recommend(user_id="470", **PARIS).personalized


def test_a_receipt_lets_another_client_wait(live):
    receipt = live.client.check_in({"user_id": "ann", "poi_id": "p1", "timestamp": 1_700_000_000})
    with Client(live.flaneur.settings, timeout=PATIENCE) as other:
        assert other.recommend(user_id="ann", after=receipt).personalized


def test_edits_can_be_waited_for_and_none_clears_a_field(live):
    def name():
        live.client.wait_until_applied()
        return live.client.recommend(lat=35.68, lon=139.7, radius_km=1).items[0].name

    live.client.update_place(poi_id="tokyo", name="Tap", lat=35.68, lon=139.7)
    assert name() == "Tap"
    live.client.update_place(poi_id="tokyo", name=None)
    assert name() is None


def test_bulk_stops_at_a_bad_item_and_says_what_was_sent(live):
    before = live.settle()["checkins"]
    visits = [{"user_id": "bulk", "poi_id": "p0", "timestamp": 1e9 + n} for n in range(2500)]
    with pytest.raises(ValueError, match="item 2500: poi_id"):
        live.client.check_in_many([*visits, {"user_id": "bulk", "timestamp": 0}])
    live.client.wait_until_applied()
    assert live.reader.read()["checkins"] == before + 2500


def test_threads_and_tasks_each_get_their_own_reply(live):
    users = [f"crowd{n}" for n in range(100)]

    async def visit_and_ask(client, user):
        await client.check_in(user_id=user, poi_id="p3")
        return await client.recommend(user_id=user)

    async def crowd():
        async with AsyncClient(live.flaneur.settings, timeout=PATIENCE) as client:
            doomed = asyncio.create_task(client.recommend())
            await asyncio.sleep(0)
            doomed.cancel()  # While it is opening the connection that the others will share.
            return await asyncio.gather(*(visit_and_ask(client, user) for user in users))

    with ThreadPoolExecutor(8) as pool:
        threaded = pool.map(lambda user: live.client.recommend(user_id=user), users)
        replies = asyncio.run(crowd())
        assert [reply.user_id for reply in threaded] == users
    assert [(reply.user_id, reply.personalized) for reply in replies] == [(u, True) for u in users]


def test_a_clients_replies_share_one_partition_and_fit_the_schemas(live):
    asked = [live.client.recommend(**PARIS).request_id for _ in range(12)]
    with pytest.raises(QueryError) as refused:
        live.client.recommend(request_id="lost", city="Atlantis")
    assert refused.value.code == "unknown_city"
    topics.send(live.flaneur.settings, "checkins", [b"{"])

    schemas = documents()
    with topics.Reader(live.flaneur.settings, "recommendations") as reader:
        jsonschema.validate(reader.find(request_id="lost"), schemas["failure.schema.json"])
        replies = [reader.find(request_id=request_id) for request_id in asked]
    assert len({reply["_partition"] for reply in replies}) == 1
    jsonschema.validate(replies[0], schemas["recommendation.schema.json"])
    with topics.Reader(live.flaneur.settings, "rejects") as reader:
        jsonschema.validate(reader.find(code="invalid_json"), schemas["reject.schema.json"])


def test_recommend_takes_flags_and_prints_names_as_text(live):
    name = "[red]:wine_glass:\x1b[2J"
    live.client.update_place(poi_id="odd", name=name, lat=-33.87, lon=151.2, category="Odd")
    live.client.wait_until_applied()
    flags = ["recommend", "--lat", "-33.87", "--lon", "151.2", "--category", "Odd", "-k", "1"]
    assert r"[red]:wine_glass:\x1b[2J" in live.flaneur.run(*flags).stdout
    assert [item["name"] for item in live.flaneur.json(*flags)["items"]] == [name]

    failed = live.flaneur.run("recommend", "--radius-km", "1", "--json", check=False)
    assert failed.returncode == 1
    assert json.loads(failed.stdout)["error"]["code"] == "invalid_query"


def test_recommend_says_that_a_user_is_unknown_only_if_they_are(live):
    live.client.wait_until_applied(live.client.check_in(user_id="known", poi_id="odd"))
    assert "nothing is known" in live.flaneur.run("recommend", "--user", "stranger").stdout
    popular = live.flaneur.run("recommend", "--user", "known", "--model", "popular")
    assert "nothing is known" not in popular.stdout


def run_examples(live, folder, examples):
    """Each example's output. None may fail, or send a record that is rejected."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | environment(live.flaneur.settings) | {"PATH": path}
    runners = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    rejected, outputs = live.settle()["rejected"], {}
    for language, code in examples:
        command = [*runners[language], code]
        done = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, code + done.stderr
        outputs[code] = done.stdout
        assert live.settle()["rejected"] == rejected
    return outputs


def test_the_manuals_examples_run(live, tmp_path):
    program("kcat")
    settings = live.flaneur.settings
    manual = (DOCS / "producing.md").read_text() + (DOCS / "consuming.md").read_text()
    manual = manual.replace("127.0.0.1:9092", settings.kafka)
    manual = manual.replace("-t flaneur.", f"-t {settings.namespace}.")
    outputs = run_examples(live, tmp_path, EXAMPLE.findall(manual))

    [answer] = [json.loads(out) for code, out in outputs.items() if "reply_partition" in code]
    assert answer["personalized"]
    assert "harbour-books" in [item["poi_id"] for item in answer["items"]]


def test_the_readmes_examples_run(live, tmp_path):
    checkins = generate(600, users=20, places=100).checkins()
    with (tmp_path / "checkins.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(checkins[0]))
        writer.writeheader()
        writer.writerows(checkins)
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8").partition("## Use it")[2]
    examples = EXAMPLE.findall(re.sub("flaneur up .*", "", readme))  # the workers are up already
    shell, client, in_process = run_examples(live, tmp_path, examples).values()
    assert "HR@10" in shell
    assert len(client.splitlines()) == 10
    assert in_process.strip() in {checkin["poi_id"] for checkin in checkins}
