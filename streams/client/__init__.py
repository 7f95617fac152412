"""Flaneur from Python, through Kafka."""
