"""Looking at a running worker from outside."""

import json
import re
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from flaneur.streams.status import StatusReader
from tests.support.commands import eventually


def joined(worker):
    worker.wait_for("joined the group")
    return worker


def settled(settings):
    """The status, once everything sent has been applied."""
    reader = StatusReader(settings)
    return eventually(lambda: (status := reader.read())["lag"] == 0 and status)


def address(worker):
    return re.search(r"http://[\d.]+:\d+", worker.output)[0]


def get(worker, path, body=None):
    """The HTTP status and text."""
    data = body and json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(address(worker) + path, data, headers)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def metric(worker, name, **labels):
    """The sum of a metric's samples that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(get(worker, "/metrics")[1])
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )
