"""The console as it is deployed: with a token, under a path of a TLS proxy, and with tiles."""

import ssl
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.support.security import certificate
from tests.support.site import Site

TOKEN, CREDIT = "correct-horse-battery", "<img src=x onerror=alert(1)>"
TILE = b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>'


@contextmanager
def tls_server(cert, key, respond):
    """Yields its address and the paths it was asked for. `respond` gives status, headers, body."""
    logged = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            logged.append(self.path)
            status, headers, body = respond(self)
            self.send_response_only(status)
            for name, value in (dict(headers) | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET  # noqa: N815

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.handle_error = lambda *_: None  # Like a real proxy, it drops what it cannot serve.
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}", logged
        finally:
            server.shutdown()


def forward(request, site):
    body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
    upstream = HTTPConnection("127.0.0.1", site.port, timeout=60)
    try:
        path = request.path.removeprefix("/flaneur")
        upstream.request(request.command, path, body or None, dict(request.headers))
        reply = upstream.getresponse()
        return reply.status, reply.getheaders(), reply.read()
    finally:
        upstream.close()


def test_it_works_and_says_when_its_tiles_or_its_worker_are_gone(tab, site, user, tmp_path):
    keys, tile = certificate(tmp_path, "proxy"), [200, {"Content-Type": "image/svg+xml"}, TILE]
    with (
        tls_server(*keys, lambda _: tile) as (tiles, tiles_asked),
        tls_server(*keys, lambda request: forward(request, guarded)) as (proxy, logged),
    ):
        guarded = Site(
            site.flaneur, TOKEN, tile_url=tiles + "/{z}/{x}/{y}", tile_attribution=CREDIT
        )
        tab.page.goto(f"{proxy}/flaneur/#user={user}&at=48.8612,2.3512")
        for attempt, advice in [("wrong", "FLANEUR_HTTP_TOKEN"), (TOKEN, "refused")]:
            expect(tab.page.get_by_role("dialog")).to_contain_text(advice)
            tab.page.get_by_role("textbox", name="Token").fill(attempt)
            tab.page.keyboard.press("Enter")

        best = tab.listed()[0]
        expect(tab(".leaflet-tile-loaded").first).to_be_attached()
        expect(tab(".leaflet-control-attribution")).to_contain_text(CREDIT)
        expect(tab("#no-tiles")).to_be_hidden()
        tab.button("Check in at").click()
        tab.confirm()
        expect(tab(".notice.done")).to_be_visible()
        assert tab.stored(user)[0] == best

        tab.button("Code").click()
        expect(tab("#curl")).to_contain_text(f"{proxy}/flaneur/recommend")
        expect(tab("#curl")).to_contain_text("Bearer $FLANEUR_HTTP_TOKEN")
        tab.button("Close").click()
        tab("#places .name").first.click()
        tab.view("History")
        seen = " ".join([*logged, *tiles_asked, guarded.worker.output])
        assert not [secret for secret in (TOKEN, user, "48.86") if secret in seen]
        assert TOKEN not in tab.page.url + tab.page.content()

        tile[:] = 502, {}, b""
        tab.page.goto(f"{proxy}/flaneur/#user={user}&map=48.86,2.35,18")
        expect(tab("#no-tiles")).to_contain_text("tile server is not answering")
        expect(tab("#no-tiles")).to_be_visible()
        expect(tab(".backdrop canvas").first).to_be_attached()

        guarded.worker.stop()
        expect(tab("#problem")).to_have_text("The worker is not answering.")
