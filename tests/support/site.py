"""A query worker, reached over HTTP."""

import json
from http.client import HTTPConnection

from flaneur.local.ports import free_port
from tests.support.commands import eventually


class Site:
    """A `flaneur serve` that has come up."""

    def __init__(self, flaneur, token=None, **settings):
        self.flaneur, self.port = flaneur, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"

        options = ["--http-token", token] if token else []
        self.worker = flaneur.start("serve", *options, http_port=self.port, **settings)
        self.worker.wait_for("listening")
        eventually(lambda: self.call("/healthz")[0] == 200)

    def call(self, path, body=None, method=None):
        """The status, and the reply as data if it is JSON."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            usual, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method or usual, path, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(text) if is_json else text

    def publish(self, checkins):
        expected = self.call("/map/status")[1]["checkins"] + len(checkins)
        self.flaneur.run("publish", "-", input="\n".join(map(json.dumps, checkins)))
        eventually(lambda: self.call("/map/status")[1]["checkins"] == expected)
