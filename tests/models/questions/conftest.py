import pytest

from tests.models.questions.support import crowd, reproducible, scattered

KINDS = [
    *("Café", "Park", "Art Museum", "Italian Restaurant", "Bar", "Bookstore", "Sushi Restaurant"),
    *("Gym", "Hotel", "Hardware Store", "History Museum", "Pub", "Church", "Bank", "Bakery"),
]


@pytest.fixture(scope="session")
def catalogue():
    """Twice as many places as a query retrieves."""
    return scattered(KINDS, each=50)


@pytest.fixture(scope="session")
def _town(catalogue):
    return reproducible(catalogue, crowd(catalogue, users=150, each=40))


@pytest.fixture
def town(_town):
    return _town.copy()
