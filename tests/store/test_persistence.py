import pytest

from flaneur.local.redis import LocalRedis
from flaneur.store.maintenance.persistence import LEAST_REST_SECONDS, Rewriter
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.redises import ask
from tests.support.writing import checkin, compact_and_trim, forget, new_writer, write

pytestmark = pytest.mark.server


def erase(store, user):
    writer = new_writer(store)
    write(writer, [forget(user)])
    compact_and_trim(writer.replica)


def holding(server, text):
    return {f.suffix for f in server.directory.rglob("*.*") if text.encode() in f.read_bytes()}


@pytest.mark.parametrize(
    ("config", "files"),
    [({}, {".aof"}), ({"appendonly": "no", "save": "3600 1"}, {".rdb"})],
    ids=["append-only file", "snapshots"],
)
def test_an_erased_user_leaves_the_files_and_the_next_rewrite_waits(tmp_path, config, files):
    with LocalRedis(tmp_path, config=config | {"rdbcompression": "no"}) as server:
        store = Store(Settings(redis=server.url))
        write(new_writer(store), [checkin("secret"), checkin("second")])
        if config:
            ask(server, "SAVE")
        erase(store, "secret")
        assert holding(server, "secret") == files

        Rewriter(store).step(store.head())
        eventually(lambda: not store.head().rewrite_pending)
        assert not holding(server, "secret") and holding(server, "second")
        assert (tmp_path / "appendonlydir").exists() == (not config)

        erase(store, "second")
        rest = LEAST_REST_SECONDS * 1000
        eventually(lambda: ask(server, "PTTL", store.key("rewriting")) > rest / 2)
        another = Rewriter(store)
        another.step(store.head())
        another._thread.join()
        assert store.head().rewrite_pending


def test_a_redis_that_forbids_it_is_reported_and_not_counted_as_done(own_redis, own_store, caplog):
    ask(own_redis, "ACL", "SETUSER", "default", "-bgrewriteaof")
    erase(own_store, "secret")
    Rewriter(own_store).step(own_store.head())
    eventually(lambda: "erased users stay in Redis's files" in caplog.text)
    assert own_store.head().rewrite_pending
