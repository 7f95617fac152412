import pytest

from tests.support.deployment import deployed


@pytest.fixture(scope="module")
def live(new_settings, tmp_path_factory):
    """Both workers, shared by the tests of a file."""
    with deployed(new_settings(), tmp_path_factory.mktemp("clients")) as deployment:
        deployment.client.update_places(
            {"poi_id": f"p{n}", "lat": 48.85 + n / 1000, "lon": 2.35, "category": f"Kind {n % 3}"}
            for n in range(12)
        )
        deployment.client.wait_until_applied()
        yield deployment
