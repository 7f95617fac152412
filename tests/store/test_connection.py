"""The store on other people's Redis: failovers, a Cluster, and narrow permissions."""

import shutil

import pytest

from flaneur.local.ports import HOST
from flaneur.store.errors import DemotedError, DeploymentError, UnavailableError
from flaneur.store.redis_url import RedisUrl
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.exact import assert_holds_exactly
from tests.support.redises import (
    SERVICE,
    ask,
    clustered,
    is_primary,
    replicated,
    under_sentinel,
    wait_until_following,
)
from tests.support.writing import checkin, new_writer, write

VISITS = [checkin(f"u{n}", f"p{n}") for n in range(4)]


def patiently(call, *arguments):
    def succeeds():
        try:
            call(*arguments)
        except UnavailableError:
            return False
        return True

    eventually(succeeds, 60)


@pytest.mark.parametrize(
    ("url", "parsed"),
    [
        ("redis://h/2?client_name=x", ("", [("h", 6379)], "", "redis://h/2?client_name=x")),
        (
            "rediss+sentinel://me:a%2Cb@h,[::1]:7/main/3",
            ("sentinel", [("h", 26379), ("::1", 7)], "main", "rediss://me:a%2Cb@h/3"),
        ),
        ("redis+cluster://h:1,i/0", ("cluster", [("h", 1), ("i", 6379)], "", "redis://h:1")),
    ],
)
def test_a_url_is_split_into_its_hosts(url, parsed):
    assert RedisUrl.parse(url) == parsed


@pytest.mark.parametrize("url", ["redis+sentinel://h", "redis://h,i", "redis+cluster://h,i:x"])
def test_a_url_that_cannot_work_is_refused(url):
    with pytest.raises(ValueError, match=r"name|several hosts|bad host"):
        RedisUrl.parse(url)


@pytest.mark.server
def test_writes_follow_a_failover_there_and_back(tmp_path):
    with replicated(tmp_path) as servers:
        settings = Settings(redis=servers[0].url)
        writer = new_writer(Store(settings))
        for visit, (old, new) in zip(VISITS, [servers, servers[::-1]] * 2, strict=True):
            ask(old, "FAILOVER")
            wait_until_following(old)
            write(writer, [visit])
            assert ask(new, "HEXISTS", writer.replica.store.key("users"), visit["user_id"])
        assert_holds_exactly(settings, VISITS)


def test_a_replica_that_has_lost_its_primary_is_an_outage(own_redis, own_store):
    own_store.open()
    ask(own_redis, "CONFIG", "SET", "replica-serve-stale-data", "no")
    ask(own_redis, "REPLICAOF", HOST, own_redis.port)
    with pytest.raises(DemotedError):
        own_store.head()
    ask(own_redis, "REPLICAOF", "NO", "ONE")
    assert own_store.head().erasure_key


@pytest.mark.server
def test_writes_follow_sentinel_past_a_dead_sentinel(tmp_path):
    with under_sentinel(tmp_path) as watched:
        settings, (old, new) = Settings(redis=watched.url), watched.servers
        writer = new_writer(Store(settings))
        write(writer, VISITS[:2])
        eventually(lambda: ask(new, "HLEN", writer.replica.store.key("users")) == 2)
        watched.sentinels[0].kill()
        ask(watched.sentinels[1], "SENTINEL", "FAILOVER", SERVICE)
        eventually(lambda: is_primary(new))
        old.kill()
        patiently(write, writer, VISITS[2:])
        assert_holds_exactly(settings, VISITS)


@pytest.mark.server
def test_nothing_is_written_to_a_half_moved_slot_and_writes_follow_it(tmp_path):
    with clustered(tmp_path) as cluster:
        store = Store(Settings(redis=cluster.url))
        store.check()
        writer, source = new_writer(store), cluster.owner(store.key("head"))
        write(writer, VISITS[:2])
        for _ in cluster.move_slot(store.key("head")):
            with pytest.raises(UnavailableError):
                write(writer, VISITS)
        patiently(write, writer, VISITS)
        assert store.head().checkins == len(VISITS) and store.memory().used
        assert_holds_exactly(store.settings, VISITS)
        with pytest.raises(DeploymentError, match=r"redis\+cluster://"):
            Store(Settings(redis=source.url)).head()


def test_a_user_without_dangerous_commands_is_enough(own_redis, caplog):
    rules = ["on", ">pw", "~{flaneur}:*", "+@all", "-@dangerous"]
    ask(own_redis, "ACL", "SETUSER", "app", *rules)
    store = Store(Settings(redis=own_redis.url.replace("//", "//app:pw@")))
    store.check()
    assert "must be noeviction" in caplog.text
    write(new_writer(store), VISITS)
    assert store.memory() == (None, 0)
    assert_holds_exactly(store.settings, VISITS)


def test_a_service_that_leaves_out_maxmemory_is_accepted(own_store, monkeypatch):
    shown = {"redis_version": "7.1.0", "used_memory": 5}
    monkeypatch.setattr("redis.Redis.info", lambda *_: shown)
    own_store.check()
    assert own_store.memory() == (5, 0)


def test_a_redis_that_cannot_write_to_its_disk_says_so(own_redis, own_store):
    ask(own_redis, "CONFIG", "SET", "save", "3600 1")
    shutil.rmtree(own_redis.directory)
    ask(own_redis, "BGSAVE")
    eventually(lambda: b"rdb_last_bgsave_status:err" in ask(own_redis, "INFO", "persistence"))
    with pytest.raises(UnavailableError, match="disk, which may be full"):
        own_store.open()
    own_redis.kill()
