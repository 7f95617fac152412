"""Asks Kafka about the workers, so that a timeout can say what is wrong."""

import time
from functools import cached_property

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from flaneur.store.errors import UnavailableError
from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import client_config

_PATIENCE = 2.0


class ClientTimeoutError(UnavailableError, TimeoutError):
    """Kafka took the request, but the workers did not deal with it in time."""


class Workers:
    """A namespace's two consumer groups. Every call blocks."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen: dict[str, tuple[float, bool]] = {}

    def blame(self, serve: bool, ingest: bool) -> str:
        """Why a call that needed these roles has timed out."""
        try:
            for role, needed in (("serve", serve), ("ingest", ingest)):
                if needed and not self._running(role):
                    return (
                        f"timed out: no {role} worker is running in namespace "
                        f"{self._settings.namespace!r}; start `flaneur {role}` or `flaneur up`"
                    )
        except KafkaException as error:
            # A client that may not look at the groups can only guess, as below.
            if (cause := error.args[0]).code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                return f"timed out, and Kafka at {self._settings.kafka} fails: {cause.str()}"
        if ingest:
            return (
                "timed out waiting for a record to be applied: ingest is behind, or Redis is down; "
                "see `flaneur status`"
            )
        return (
            "timed out: the serve workers are starting, overloaded or cut off from Redis; "
            "see `flaneur status`"
        )

    def _running(self, role: str) -> bool:
        # Queries time out in crowds, and one look serves them all.
        when, running = self._seen.get(role, (-1.0, False))
        if time.monotonic() > when + 0.5:
            [future] = self._admin.describe_consumer_groups(
                [self._group(role)], request_timeout=_PATIENCE
            ).values()
            running = bool(future.result().members)
            self._seen[role] = time.monotonic(), running
        return running

    def _group(self, role: str) -> str:
        return f"{self._settings.namespace}.{role}"

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient(client_config(self._settings))
