"""The checks in front of every route, on a worker that does nothing else."""

import asyncio
import gzip
from contextlib import asynccontextmanager

import pytest
from aiohttp.test_utils import TestClient, TestServer

from flaneur.models.messages.sizes import MAX_QUERY_BYTES
from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings
from flaneur.streams.http import application, bodies, monitoring
from tests.streams.http.stuck import StuckWorker

JSON = {"Content-Type": "application/json"}
TOKEN = "correct-horse-battery"


@asynccontextmanager
async def serving(worker, build=application, **settings):
    async with TestClient(TestServer(build(Settings(**settings), worker))) as client:
        yield client


def send(route, headers=None, data=None, **settings):
    async def exchange():
        async with serving(StuckWorker(), **settings) as client:
            response = await client.request(*route.split(), headers=headers, data=data)
            is_json = response.content_type == "application/json"
            response.body = await (response.json() if is_json else response.text())
            return response

    return asyncio.run(exchange())


def refusal(response):
    return response.status, response.body["error"]["code"]


@pytest.mark.parametrize("build", [application, monitoring])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "flaneur.example", ""])
@pytest.mark.parametrize("token", [None, "", " "])
def test_any_address_but_loopback_requires_a_token(build, host, token):
    with pytest.raises(DeploymentError, match="FLANEUR_HTTP_TOKEN"):
        build(Settings(http_host=host, http_token=token), StuckWorker())
    build(Settings(http_host=host, http_token=TOKEN), StuckWorker())


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:6066"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "[::1"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Host": "localhost:6066", "Origin": "http://localhost:3000"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_turned_away(headers):
    for route in ("GET /", "GET /metrics", "POST /events", "OPTIONS /recommend"):
        response = send(route, JSON | headers)
        assert refusal(response) == (403, "forbidden")
        assert not any(name.lower().startswith("access-control") for name in response.headers)


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:6066"])
def test_loopback_names_are_welcome(host):
    assert send("GET /metrics", {"Host": host, "Origin": f"http://{host}"}).body == "up 1\n"


def test_a_link_from_another_site_opens_the_map_and_nothing_else():
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (send("GET /", link).status, send("GET /metrics", link).status) == (200, 403)


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}"])
def test_every_route_with_data_needs_the_token(given):
    routes = application(Settings(), StuckWorker()).router.routes()
    names = {f"{r.method} {r.resource.canonical}" for r in routes if r.method != "HEAD"}
    names -= {"GET /", "GET /healthz", "GET /openapi.json"}
    for route in (name for name in names if "/static/" not in name):
        route = route.replace("{id}", "u7")
        response = send(f"{route}?token={TOKEN}", {"Authorization": given}, http_token=TOKEN)
        assert refusal(response) == (401, "unauthorized")
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_the_token_works_under_any_host_name():
    headers = {"Authorization": f"bearer {TOKEN}", "Host": "flaneur.example"}
    assert send("GET /metrics", headers, http_token=TOKEN).status == 200


def test_health_needs_no_token_but_its_details_do():
    probe = send("GET /healthz", http_token=TOKEN)
    operator = send("GET /healthz", {"Authorization": f"Bearer {TOKEN}"}, http_token=TOKEN)
    assert (probe.status, probe.body) == (503, {"ok": False, "problems": []})
    assert operator.body["problems"] == ["Redis is down"]


BIG = b" " * MAX_QUERY_BYTES + b"{}"


@pytest.mark.parametrize(
    ("route", "headers", "data", "expected"),
    [
        ("POST /recommend", {"Content-Type": "text/plain"}, b"{}", (415, "not_json")),
        ("POST /recommend", JSON, BIG, (413, "too_large")),
        (
            "POST /recommend",
            JSON | {"Content-Encoding": "gzip"},
            gzip.compress(BIG),
            (413, "too_large"),
        ),
        ("POST /recommend", JSON, b"", (400, "invalid_query")),
        ("POST /recommend", JSON, b'{"user_id": "\xff"}', (400, "invalid_query")),
        ("POST /recommend", JSON, b"[" * 50_000, (400, "invalid_query")),
        ("POST /recommend", JSON, b"{}", (504, "expired")),
        ("POST /map/places", JSON, b'{"south": NaN}', (400, "invalid_request")),
        ("GET /recommend", {}, None, (405, "method_not_allowed")),
        ("GET /static/page.py", {}, None, (404, "not_found")),
        ("GET /map/status", {}, None, (503, "unavailable")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_have_a_status_and_a_code(route, headers, data, expected):
    assert refusal(send(route, headers, data)) == expected


def test_a_body_that_never_ends_is_refused(monkeypatch):
    async def dawdle():
        yield b"{"
        await asyncio.Event().wait()

    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.05)
    assert refusal(send("POST /recommend", JSON, dawdle())) == (408, "too_slow")


@pytest.mark.parametrize(
    ("limit", "value", "body", "expected"),
    [
        ("MAX_IN_FLIGHT", 1, b"[]", [429, 429, 200, 200, 200]),
        ("MAX_IN_FLIGHT_BYTES", 30_000, b"[]" + b" " * 20_000, [429, 400, 200, 200, 200]),
    ],
    ids=["requests", "bytes"],
)
def test_a_full_worker_refuses_work_but_not_health_checks_and_then_recovers(
    monkeypatch, limit, value, body, expected
):
    async def crowd():
        worker = StuckWorker()
        worker.may_answer.clear()
        async with serving(worker) as client:
            first = asyncio.ensure_future(client.post("/events", data=body, headers=JSON))
            await worker.asked.wait()
            replies = [
                await client.post("/events", data=body, headers=JSON),
                await client.post("/recommend", json={"k": 0}),
                await client.get("/metrics"),
            ]
            worker.may_answer.set()
            replies += [await first, await client.post("/events", data=body, headers=JSON)]
            return [reply.status for reply in replies]

    monkeypatch.setattr(bodies, limit, value)
    assert asyncio.run(crowd()) == expected


def test_queries_that_wait_take_no_room_from_other_requests(monkeypatch):
    async def crowd():
        worker = StuckWorker()
        worker.may_answer.clear()
        async with serving(worker) as client:
            waiting = asyncio.ensure_future(client.post("/recommend", json={}))
            await worker.asked.wait()
            other = await client.post("/map/zone", json={"lat": 48.85, "lon": 2.35})
            worker.may_answer.set()
            return other.status, (await waiting).status

    monkeypatch.setattr(bodies, "MAX_IN_FLIGHT", 1)
    assert asyncio.run(crowd()) == (200, 504)


def test_the_page_may_load_images_from_the_tile_server_and_nothing_else_from_outside():
    plain = send("GET /").headers["Content-Security-Policy"]
    tiled = send("GET /", tile_url="https://{s}.tiles.example/{z}/{x}/{y}.png?key=secret")
    assert "http" not in plain and "unsafe" not in plain and "frame-ancestors 'none'" in plain
    allowed = plain.replace("data:", "data: https://*.tiles.example")
    assert tiled.headers["Content-Security-Policy"] == allowed


@pytest.mark.parametrize("url", ["tiles.example/{z}", "https://a.example; script-src */{z}"])
def test_a_malformed_tile_url_is_refused_at_start(url):
    with pytest.raises(DeploymentError, match="tile_url"):
        application(Settings(tile_url=url), StuckWorker())


def test_an_ingest_worker_offers_only_health_and_metrics():
    paths = ("/metrics", "/healthz", "/", "/recommend")
    assert [send(f"GET {path}", build=monitoring).status for path in paths] == [200, 503, 404, 404]
