"""Limits in bytes that only the interfaces apply."""

MAX_QUERY_BYTES = 960 * 1024
"""Room for 10,000 ids of 94 characters, within the megabyte that Kafka takes by default."""
MAX_BATCH_BYTES = 8 * 1024 * 1024
"""The body of one write over HTTP."""
MAX_BATCH_LENGTH = 10_000
