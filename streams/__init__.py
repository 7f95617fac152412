"""Kafka and HTTP: the Faust workers, the topics and the clients."""
