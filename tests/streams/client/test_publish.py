import pytest
from aiokafka.partitioner import DefaultPartitioner

from flaneur.batch.files.export import write_export
from flaneur.store.errors import DeploymentError
from flaneur.streams.kafka.publish import Publisher
from tests.support.commands import eventually
from tests.support.topics import Reader

VISIT = {"user_id": "=u", "poi_id": "p", "timestamp": "2012-04-03T18:00:09+00:00"}


def stored(settings, topic, count):
    with Reader(settings, topic) as reader:
        eventually(lambda: len(reader.read()) >= count)
        return reader.read()


def test_good_rows_go_where_java_would_put_them_and_bad_ones_fail_the_command(flaneur, settings):
    rows = [f"{user:03},p,1334325609,x\n" for user in range(40)]
    table = "".join(["user,venue,time,note\n", *rows[:9], "9,p,soon,x\n", *rows[9:]])
    done = flaneur.run("publish", "-", input=table, check=False)
    assert done.returncode == 1
    assert "Published 40 records" in done.stdout
    assert "standard input: line 11: timestamp" in done.stderr
    assert "Ignoring 'note'" in done.stderr

    records = stored(settings, "checkins", 40)
    assert sorted(record["user_id"] for record in records) == [f"{n:03}" for n in range(40)]
    partitions = list(range(settings.partitions))
    for record in records:
        assert record["_partition"] == DefaultPartitioner()(
            record["user_id"].encode(), partitions, []
        )


def test_an_export_goes_to_both_topics(flaneur, settings, tmp_path):
    erasure = {"type": "forget", "marker": {"key": "0" * 32, "digest": "1" * 32, "until": 5}}
    write_export(tmp_path / "out", [VISIT], [{"poi_id": "p", "closed": True}], [erasure])
    flaneur.run("publish", tmp_path / "out")
    assert {record.get("user_id") for record in stored(settings, "checkins", 2)} == {"=u", None}
    assert stored(settings, "places", 1)[0]["closed"]


def test_a_record_that_kafka_does_not_store_is_an_error(settings):
    with pytest.raises(DeploymentError, match="Kafka at"), Publisher(settings, 0.5) as publisher:
        publisher.send(f"{settings.namespace}.missing", ["u"], [b"{}"])
