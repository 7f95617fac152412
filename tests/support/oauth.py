"""A token endpoint on loopback. Its tokens are unsigned, as Kafka's default validator wants."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from flaneur.local.ports import HOST
from tests.support.security import PASSWORD

SCOPE = "kafka"


class _Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        name, _, secret = login.partition(":")
        if secret != PASSWORD or form != {"grant_type": ["client_credentials"], "scope": [SCOPE]}:
            return self.send_error(401)
        now = int(time.time())
        parts = [{"alg": "none"}, {"sub": name, "iat": now - 5, "exp": now + 3600}]
        encoded = [base64.urlsafe_b64encode(json.dumps(p).encode()).rstrip(b"=") for p in parts]
        body = json.dumps({"access_token": b".".join([*encoded, b""]).decode()}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def token_endpoint():
    """Its URL. Any client id is taken, with `PASSWORD` as its secret."""
    with ThreadingHTTPServer((HOST, 0), _Tokens) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/token"
        server.shutdown()
