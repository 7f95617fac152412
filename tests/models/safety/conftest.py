import pytest

from flaneur.batch.generate import generate
from tests.models.engine.support import MONDAY, learnt


@pytest.fixture(scope="package")
def town():
    """The check-ins of a mid-sized generated city."""
    return generate(20_000, users=600, places=2500, end=MONDAY, seed=4).checkins()


@pytest.fixture(scope="package")
def _learnt(town):
    return learnt(town)


@pytest.fixture
def recommender(_learnt):
    return _learnt.copy()


@pytest.fixture(scope="package")
def regulars(town):
    """Two hundred users, those with most check-ins first."""
    users = [checkin["user_id"] for checkin in town]
    return sorted(set(users), key=lambda user: (-users.count(user), user))[:200]


@pytest.fixture(scope="package")
def middle(town):
    lats, lons = (sorted(c[name] for c in town) for name in ("lat", "lon"))
    return {"lat": lats[len(town) // 2], "lon": lons[len(town) // 2]}
