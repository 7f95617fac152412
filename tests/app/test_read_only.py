"""A first run where nothing can be written, as in a container with a read-only root."""

import subprocess
import sys

from tests.support.commands import PATIENCE

# An audit hook, because file modes do not stop root, and a mount needs privileges.
READ_ONLY = """
import errno, os, sys

def refuse(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and details[0] != os.devnull
    if writes or event in ("os.mkdir", "os.rename", "os.remove"):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

sys.addaudithook(refuse)
"""
PROGRAM = """
from flaneur import Recommender
import flaneur.streams.ingest.worker, flaneur.streams.serve.worker

recommender = Recommender()
recommender.update_places([{"poi_id": "park", "lat": 48.85, "lon": 2.35, "category": "Park"}])
assert recommender.recommend(lat=48.85, lon=2.35).items
"""


def test_compiled_kernels_load_and_the_workers_import():
    for program in (PROGRAM, READ_ONLY + PROGRAM):
        subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE)
