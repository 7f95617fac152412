"""Check-ins in time order, each predicted from those before it."""

from flaneur.batch.replay.protocol import evaluate_replay
from flaneur.batch.replay.results import ReplayResult
from flaneur.batch.replay.split import SplitResult, evaluate_split

__all__ = ["ReplayResult", "SplitResult", "evaluate_replay", "evaluate_split"]
