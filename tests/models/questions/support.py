"""Small catalogues to ask questions of."""

from flaneur import Recommender
from flaneur.models.engine import Engine
from flaneur.models.settings import ModelSettings


def reproducible():
    """A recommender that hashes user ids the same way in every run."""
    recommender = Recommender()
    recommender.engine = Engine(ModelSettings(), bytes(16))
    return recommender
