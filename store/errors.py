"""Faults that an operator can act on. Each message is one plain line."""


class DeploymentError(RuntimeError):
    """A server is unreachable, or is set up in a way that Flaneur cannot work with."""


class UnavailableError(DeploymentError):
    """A server is down, loading or full. Trying again later may work."""


class LeaseError(DeploymentError):
    """Another job holds the lease, or this job's lease has lapsed."""
