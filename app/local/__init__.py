"""Real Kafka and Redis on this machine's loopback, with no Docker and no root."""
