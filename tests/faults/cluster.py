"""Servers and workers, and the faults that befall them. Each fault strikes during a burst."""

import os
import shutil
import signal
import sys
import time

from flaneur.commands.options import environment
from flaneur.store.store import Store
from tests.support.commands import Background, eventually
from tests.support.workers import joined


class Cluster:
    def __init__(self, flaneur, kafka, redis, burst, program):
        self.flaneur, self.kafka, self.redis = flaneur, kafka, redis
        self.burst, self.settings = burst, flaneur.settings
        self.workers = {"ingest": [], "serve": []}
        self._program, self._store = program, Store(flaneur.settings)

    def start(self, role):
        log = self.flaneur.directory / f"{role}-{len(self.flaneur.started)}.log"
        env = os.environ | environment(self.settings)
        worker = Background([sys.executable, "-m", self._program, role], log, env)
        self.flaneur.started.append(worker)
        self.workers[role].append(worker)
        return worker

    def kill_workers(self):
        self._burst_until_busy()
        for workers in self.workers.values():
            workers.pop(0).kill()
        # A worker refuses to start while a server is down, so the next fault waits for these.
        for replacement in [self.start(role) for role in self.workers]:
            joined(replacement)

    def pause_workers_past_their_session(self):
        paused = [joined(workers[0]) for workers in self.workers.values()]
        other = joined(self.workers["ingest"][1])
        self._burst_until_busy()
        rebalances = other.output.count("joined the group")
        for worker in paused:
            worker.signal(signal.SIGSTOP)
        time.sleep(self.settings.session_timeout)
        other.wait_for("joined the group", rebalances + 1)
        self._burst_until_busy()
        for worker in paused:
            worker.signal(signal.SIGCONT)

    def add_a_worker(self):
        joined(self.start("ingest"))
        self.burst()

    def restart_kafka(self):
        self._burst_until_busy()
        self.kafka.kill()
        self.burst()
        self.kafka.start()

    def kill_redis(self):
        self._burst_until_busy()
        self.redis.kill()
        self.burst()
        time.sleep(1)
        self.redis.start()

    def restore_an_older_redis(self):
        self._burst_until_busy()
        self._ask("SAVE")
        self.burst()
        saved = self._store.head().checkins
        eventually(lambda: self._store.head().checkins > saved + 100)
        self.redis.kill()
        self.burst()
        # Redis takes a lone snapshot under this name as its whole append-only file.
        shutil.rmtree(self.redis.directory / "appendonlydir")
        (self.redis.directory / "dump.rdb").rename(self.redis.directory / "appendonly.aof")
        self.redis.start()

    def fill_redis(self):
        self._ask("CONFIG RESETSTAT")
        # Well under what is in use, since trimming the journal may free more than a burst takes.
        self._ask("CONFIG SET", "maxmemory", self._store.memory().used // 4)
        self.burst()
        eventually(lambda: "errorstat_OOM" in self._ask("INFO", "errorstats"))
        time.sleep(1)
        self._ask("CONFIG SET", "maxmemory", 0)

    def retrain(self):
        version = self._store.head().last_version
        job = self._start_retrain()
        self.burst()
        assert job.wait(900) == 0, job.output
        assert self._store.head().version == version + 1

    def kill_a_retrain(self):
        lineage = self._store.head().lineage
        job = self._start_retrain()
        job.kill()
        self.burst()
        assert self._store.head().lineage == lineage

    def _start_retrain(self):
        lease = self._store.key("lease")
        eventually(lambda: not self._ask("EXISTS", lease))
        self._burst_until_busy()
        job = self.flaneur.start("retrain")
        eventually(lambda: self._ask("EXISTS", lease) or job.poll() is not None)
        return job

    def _burst_until_busy(self):
        before = self._store.head().checkins
        self.burst()
        eventually(lambda: self._store.head().checkins > before)

    def _ask(self, *command):
        with self._store.connection() as client:
            return client.execute_command(*command)


FAULTS = [
    Cluster.kill_workers,
    Cluster.pause_workers_past_their_session,
    Cluster.add_a_worker,
    Cluster.restart_kafka,
    Cluster.kill_redis,
    Cluster.restore_an_older_redis,
    Cluster.fill_redis,
    Cluster.retrain,
    Cluster.kill_a_retrain,
]
