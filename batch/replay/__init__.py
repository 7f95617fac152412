"""The replay protocol: check-ins in time order, each predicted from those before it."""

from flaneur.batch.replay.protocol import evaluate_replay
from flaneur.batch.replay.results import ReplayResult

__all__ = ["ReplayResult", "evaluate_replay"]
