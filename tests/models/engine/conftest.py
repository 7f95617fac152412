import pytest

from flaneur.batch.generate import generate
from tests.models.engine.support import MONDAY, learnt

pytest.register_assert_rewrite("tests.models.engine.oracle")


@pytest.fixture(scope="session")
def history():
    """A generated city's check-ins in time order. Its busiest users have archives."""
    return generate(3000, users=25, places=300, end=MONDAY).checkins()


@pytest.fixture(scope="session")
def _retrained(history):
    recommender = learnt(history)
    assert recommender.retrain().refusal is None
    return recommender


@pytest.fixture
def retrained(_retrained):
    """A recommender that has learnt `history` and been retrained once."""
    return _retrained.copy()
