from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from confluent_kafka import OFFSET_INVALID
from confluent_kafka.admin import AdminClient

from flaneur.store.errors import UnavailableError
from flaneur.streams.kafka.topics import Admin


def test_an_offset_that_the_broker_never_gave_is_an_outage_and_not_a_short_log(
    settings, monkeypatch
):
    admin = Admin(settings)
    topic = admin.ensure_topics().checkins
    assert admin.extents(topic)[topic, 0].end == 0

    unanswered = Future()
    unanswered.set_result(SimpleNamespace(offset=OFFSET_INVALID))
    monkeypatch.setattr(
        AdminClient, "list_offsets", lambda _, asked, **__: dict.fromkeys(asked, unanswered)
    )
    with pytest.raises(UnavailableError, match="gave no offset"):
        admin.extents(topic)
