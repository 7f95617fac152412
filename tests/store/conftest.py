"""The store's tests need Redis and no Kafka."""

import secrets

import pytest

from flaneur.store.settings import Settings
from flaneur.store.store import Store
from tests.support.writing import new_writer


@pytest.fixture
def settings(redis_url):
    return Settings(redis=redis_url, namespace=f"test-{secrets.token_hex(4)}")


@pytest.fixture
def store(settings):
    with Store(settings) as store:
        yield store


@pytest.fixture
def writer(store):
    return new_writer(store)


@pytest.fixture
def own_store(own_redis):
    with Store(Settings(redis=own_redis.url)) as store:
        yield store
