import subprocess
import sys

import pytest
from pydantic import ValidationError

from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings
from flaneur.store.store import Store


def test_secrets_are_never_shown():
    settings = Settings(
        redis="redis://me:hush@127.0.0.1:1/0",
        redis_password="hush",
        kafka_username="me",
        kafka_password="hush",
        http_token="hush",
    )
    assert "hush" not in f"{settings} {settings!r} {settings.redis_address}"


@pytest.mark.parametrize(
    "fields",
    [
        {"namespace": "a{b}"},
        {"namespace": "a.b"},
        {"namespace": "a\n"},
        {"redis": "me:hush@127.0.0.1"},
        {"redis": "redis://:hush/now@127.0.0.1"},
        {"redis": "redis://:1#hush@127.0.0.1"},
        {"redis": "redis://:a[hush]@127.0.0.1"},
        {"redis": "redis://me:hush"},
        {"kafka": "kafka://127.0.0.1:9092"},
        {"kafka_password": "hush"},
        {"kafka_ca_file": __file__},
        {"redis_ca_file": __file__},
    ],
)
def test_a_setting_that_cannot_work_is_refused_without_quoting_it(fields):
    with pytest.raises(ValidationError) as raised:
        Settings(**fields)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("text", ["Home, Dorm", '["Home", "Dorm"]'])
def test_variables_reach_the_engines_settings(monkeypatch, text):
    monkeypatch.setenv("FLANEUR_PRIVATE_CATEGORIES", text)
    assert Settings().model.private_categories == ("Home", "Dorm")


def test_status_loads_neither_the_engine_nor_faust():
    check = (
        "import sys, flaneur.store.settings; assert 'redis' not in sys.modules;"
        "import flaneur.streams.status; assert not {'numba', 'faust'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("option", ["colour", "socket_timeout"])
def test_a_bad_option_in_the_redis_url_is_named(option):
    with pytest.raises(DeploymentError, match=option):
        Store(Settings(redis=f"redis://127.0.0.1:1/?{option}=red"))
