"""Raw records in and out of Kafka, as a program in another language would send and read them."""

import json
import secrets

from confluent_kafka import Consumer, Producer, TopicPartition

from flaneur.streams.kafka.topics import Admin, client_config
from tests.support.commands import PATIENCE, eventually


def encoded(message):
    return json.dumps(message).encode() if isinstance(message, dict) else message


def send(settings, topic, messages, key=None, partition=-1):
    """Sends with librdkafka's defaults and no key. Gives the last record's receipt."""
    producer = Producer(client_config(settings) | {"sticky.partitioning.linger.ms": 0})
    reports = []
    for message in messages:
        name = f"{settings.namespace}.{topic}"
        producer.produce(name, encoded(message), key, partition, lambda *both: reports.append(both))
        if len(producer) > 50_000:
            producer.flush(PATIENCE)
    assert producer.flush(PATIENCE) == 0
    assert not any(error for error, _ in reports)
    return {"partition": reports[-1][1].partition(), "offset": reports[-1][1].offset()}


class Reader:
    """Everything on a topic, from its start."""

    def __init__(self, settings, topic):
        self.records = []
        self._consumer = Consumer(client_config(settings) | {"group.id": secrets.token_hex(4)})
        extents = Admin(settings).extents(f"{settings.namespace}.{topic}")
        self._consumer.assign([TopicPartition(*at, each.start) for at, each in extents.items()])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._consumer.close()

    def read(self):
        """The messages so far, each with its record's key and partition added."""
        while batch := self._consumer.consume(10_000, 0.02):
            self.records += [
                json.loads(each.value()) | {"_key": each.key(), "_partition": each.partition()}
                for each in batch
                if not each.error()
            ]
        return self.records

    def find(self, **fields):
        """Waits for a message with these fields."""
        wanted = fields.items()
        return eventually(lambda: next((m for m in self.read() if wanted <= m.items()), None))
