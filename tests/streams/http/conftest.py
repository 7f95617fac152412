"""One deployment, holding a generated city, for the tests of the routes and of the map."""

import time

import pytest

from flaneur.batch.generate import generate
from tests.support.commands import Flaneur
from tests.support.site import Site


@pytest.fixture(scope="package")
def world():
    return generate(5_000, end=time.time() - 60)


@pytest.fixture(scope="package")
def site(new_settings, tmp_path_factory, world):
    with Flaneur(new_settings(), tmp_path_factory.mktemp("site")) as flaneur:
        flaneur.start("ingest")
        site = Site(flaneur)
        site.publish(world.checkins())
        listed = site.call("/places", world.listings())[1]["receipts"]
        assert site.call("/recommend", {"after": listed})[0] == 200
        yield site
