"""Three Kafka nodes, each both broker and controller, with Kafka's own timeouts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import ClassVar

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from flaneur.local.kafka import LocalKafka
from flaneur.local.ports import HOST, free_port
from flaneur.streams.kafka.topics import client_config
from tests.support.commands import eventually


class _Node(LocalKafka):
    # Three optimising compilers would take the processors from what is being tested.
    variables: ClassVar = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}


@contextmanager
def three_brokers(directory):
    """The nodes by id."""
    nodes = {n: _Node(directory / f"kafka-{n}") for n in (1, 2, 3)}
    controllers = {n: f"{HOST}:{free_port()}" for n in nodes}
    for n, node in nodes.items():
        listeners = f"CLIENT://{node.address},INTERNAL://{HOST}:{free_port()}"
        node.cluster_id = nodes[1].cluster_id
        node.config = {
            "node.id": n,
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in controllers.items()),
            "listeners": f"{listeners},CONTROLLER://{controllers[n]}",
            "advertised.listeners": listeners,
            "offsets.topic.num.partitions": 3,
            "offsets.topic.replication.factor": 3,
            "broker.session.timeout.ms": 9000,
            "broker.heartbeat.interval.ms": 2000,
            # So that a node which has come back leads again, and the next fault matters.
            "leader.imbalance.check.interval.seconds": 3,
        }
    with ExitStack() as stack:
        for node in nodes.values():
            stack.callback(node.kill)
        with ThreadPoolExecutor() as together:  # None is ready until two are up.
            list(together.map(LocalKafka.start, nodes.values()))
        yield nodes


def wait_until_whole(settings):
    """Until every partition has three copies in step, and its first choice of leader."""
    admin = AdminClient(client_config(settings))

    def is_whole():
        try:
            topics = admin.list_topics(timeout=5).topics.values()
        except KafkaException:
            return False
        partitions = [each for topic in topics for each in topic.partitions.values()]
        return all(len(each.isrs) == 3 and each.leader == each.replicas[0] for each in partitions)

    eventually(is_whole)
