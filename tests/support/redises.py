"""Redis as others run it: with a replica, under Sentinel, as a Cluster, and as Valkey."""

from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from flaneur.local.ports import HOST, free_port
from flaneur.local.programs import Program
from flaneur.local.redis import LocalRedis
from tests.support.commands import eventually

SERVICE = "main"
_PROMPT_SYNC = {"repl-diskless-sync-delay": 0}


class LocalValkey(LocalRedis):
    program = Program("valkey-server", 8, "valkey-server", "9")


class LocalSentinel(LocalRedis):
    ready_line = "+monitor"

    def _prepare(self):
        file = self.directory / "sentinel.conf"
        directives = {"bind": HOST, "port": self.port} | self.config
        file.write_text("".join(f"{name} {value}\n" for name, value in directives.items()))
        return [self.program.find(), file, "--sentinel"]


def ask(server, *command):
    """The reply as Redis gives it."""
    with redis.Redis(HOST, server.port, protocol=2) as client:
        client.response_callbacks.clear()
        return client.execute_command(*command)


def is_primary(server):
    return server.running and ask(server, "ROLE")[0] == b"master"


def wait_until_following(server):
    eventually(lambda: ask(server, "ROLE")[3:4] == [b"connected"])


@contextmanager
def replicated(directory):
    """A primary and its replica."""
    with LocalRedis(directory / "redis-1", config=_PROMPT_SYNC) as primary:
        config = _PROMPT_SYNC | {"replicaof": f"{HOST} {primary.port}"}
        with LocalRedis(directory / "redis-2", config=config) as replica:
            wait_until_following(replica)
            yield primary, replica


class Watched(NamedTuple):
    servers: tuple[LocalRedis, LocalRedis]
    sentinels: list[LocalSentinel]

    @property
    def url(self):
        return f"redis+sentinel://{_addresses(self.sentinels)}/{SERVICE}"

    def wait_until_ready(self):
        """Until the Sentinels know each other, and could fail over."""

        def is_ready(sentinel):
            peers, replicas = (ask(sentinel, "SENTINEL", of, SERVICE) for of in _ROLES)
            return len(peers) == 2 and any(b"slave" in each and b"ok" in each for each in replicas)

        eventually(lambda: all(map(is_ready, self.sentinels)))


_ROLES = ("SENTINELS", "REPLICAS")


@contextmanager
def under_sentinel(directory):
    with replicated(directory) as servers, ExitStack() as stack:
        config = {
            "sentinel monitor": f"{SERVICE} {HOST} {servers[0].port} 2",
            "sentinel down-after-milliseconds": f"{SERVICE} 3000",
            "sentinel failover-timeout": f"{SERVICE} 4000",
        }
        sentinels = [LocalSentinel(directory / f"sentinel-{n}", config=config) for n in range(3)]
        watched = Watched(servers, list(map(stack.enter_context, sentinels)))
        watched.wait_until_ready()
        yield watched


class Cluster(NamedTuple):
    nodes: list[LocalRedis]

    @property
    def url(self):
        return f"redis+cluster://{_addresses(self.nodes)}"

    def owner(self, key):
        slot, ranges = key_slot(key.encode()), ask(self.nodes[0], "CLUSTER", "SLOTS")
        [port] = [node[1] for first, last, node in ranges if first <= slot <= last]
        return next(node for node in self.nodes if node.port == port)

    def move_slot(self, key):
        """Move the key's slot to the next node as redis-cli does, and yield after each key."""
        slot, source = key_slot(key.encode()), self.owner(key)
        target = self.nodes[self.nodes.index(source) - 1]
        source_id, target_id = (ask(node, "CLUSTER", "MYID") for node in (source, target))
        ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        # The head goes first, which leaves a script on the target with the most keys missing.
        keys = [key]
        while keys:
            ask(source, "MIGRATE", HOST, target.port, keys[0], 0, 10_000)
            yield
            keys = ask(source, "CLUSTER", "GETKEYSINSLOT", slot, 1)
        for node in (target, source, *self.nodes):
            ask(node, "CLUSTER", "SETSLOT", slot, "NODE", target_id)


@contextmanager
def clustered(directory):
    with ExitStack() as stack:
        nodes = []
        for n in range(3):
            config = {"cluster-enabled": "yes", "cluster-port": free_port()}
            nodes.append(stack.enter_context(LocalRedis(directory / f"node-{n}", config=config)))
            first, after = (REDIS_CLUSTER_HASH_SLOTS * part // 3 for part in (n, n + 1))
            ask(nodes[n], "CLUSTER", "ADDSLOTSRANGE", first, after - 1)
            ask(nodes[n], "CLUSTER", "SET-CONFIG-EPOCH", n + 1)
            ask(nodes[0], "CLUSTER", "MEET", HOST, nodes[n].port, config["cluster-port"])
        eventually(lambda: all(b"cluster_state:ok" in ask(n, "CLUSTER", "INFO") for n in nodes))
        yield Cluster(nodes)


def _addresses(servers):
    return ",".join(f"{HOST}:{server.port}" for server in servers)
