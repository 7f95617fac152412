import pytest

from flaneur.batch.generate import generate
from tests.models.engine.support import MONDAY, learnt


@pytest.fixture(scope="session")
def city():
    """A generated city with several times more places than a query retrieves."""
    return generate(12_000, users=200, places=2000, end=MONDAY).checkins()


@pytest.fixture(scope="session")
def _streamed(city):
    return learnt(city)


@pytest.fixture
def streamed(_streamed):
    return _streamed.copy()
