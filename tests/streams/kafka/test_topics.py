from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource

from flaneur.streams.kafka import topics


def test_a_kafka_that_refuses_an_optional_setting_gets_topics_without_it(settings, monkeypatch):
    new_topic = topics.NewTopic

    def with_a_bad_segment(*arguments, config):
        """The broker refuses this value as a managed one refuses the setting."""
        return new_topic(
            *arguments, config=config | {"segment.ms": "0"} if "segment.ms" in config else config
        )

    monkeypatch.setattr(topics, "NewTopic", with_a_bad_segment)
    resource = ConfigResource("TOPIC", topics.ensure_topics(settings).checkins)
    admin = AdminClient(topics.client_config(settings))
    config = admin.describe_configs([resource])[resource].result()
    sent = {
        name
        for name, entry in config.items()
        if entry.source == ConfigSource.DYNAMIC_TOPIC_CONFIG.value
    }
    assert sent == {"cleanup.policy", "message.timestamp.type", "retention.ms"}
