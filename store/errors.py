"""Faults that an operator can act on. Each message is one plain line."""

from flaneur.models.errors import PicklableError


class DeploymentError(RuntimeError):
    """A server is unreachable, or is set up in a way that Flaneur cannot work with."""


class UnavailableError(DeploymentError):
    """A server is down, loading or full. Trying again later may work."""


class DemotedError(UnavailableError):
    """The Redis that was reached is a replica."""


class LeaseError(DeploymentError):
    """Another job holds the lease, or this job's lease has lapsed."""


class DivergedError(PicklableError, DeploymentError):
    """Redis no longer holds the history that this copy of the engine was following."""

    def __init__(self) -> None:
        super().__init__("Redis was restored, or its journal was trimmed, while this job read it")
