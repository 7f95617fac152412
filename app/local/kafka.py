"""Apache Kafka, as one KRaft node that is both broker and controller."""

import os
import secrets
import subprocess
from collections.abc import Mapping
from pathlib import Path

from flaneur.local.ports import HOST, free_port
from flaneur.local.programs import JAVA, kafka_jars
from flaneur.local.server import Server

_JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "log.dirs": "data",
    # A topic made by a stray producer would lack the settings that Flaneur gives its own.
    "auto.create.topics.enable": "false",
    # After a crash, the new broker has to wait for the old one's session to end.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
}


class LocalKafka(Server):
    """`config` holds broker properties. Clients reach the listener named CLIENT by `protocol`."""

    name = "Kafka"
    ready_line = "Kafka Server started"

    def __init__(
        self,
        directory: Path,
        port: int | None = None,
        config: Mapping[str, object] | None = None,
        protocol: str = "PLAINTEXT",
    ) -> None:
        super().__init__(directory, port, config)
        self.protocol = protocol
        self.cluster_id = secrets.token_urlsafe(16)

    @property
    def address(self) -> str:
        """The value for FLANEUR_KAFKA."""
        return f"{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        controller = f"{HOST}:{free_port()}"
        brokers = f"CLIENT://{self.address},INTERNAL://{HOST}:{free_port()}"
        properties = {
            **_ONE_NODE,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{brokers},CONTROLLER://{controller}",
            "advertised.listeners": brokers,
            "listener.security.protocol.map": (
                f"CLIENT:{self.protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            **self.config,
        }
        file = self.directory / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        class_path = os.pathsep.join(map(str, kafka_jars()))
        java: list[str | Path] = [JAVA.find(), *_JAVA_OPTIONS, "-cp", class_path]
        if not (self.directory / "data" / "meta.properties").exists():
            self._format([*java, "kafka.tools.StorageTool", "format", "--config", file])
        return [*java, "kafka.Kafka", file]

    def _format(self, tool: list[str | Path]) -> None:
        with self.log.open("wb") as log:
            done = subprocess.run(
                [*tool, f"--cluster-id={self.cluster_id}"],
                cwd=self.directory,
                stdout=log,
                stderr=subprocess.STDOUT,
                umask=0o077,
            )
        if done.returncode:
            raise self._failure("could not set up its folder")
