"""How a kind of question changes which places are candidates, and how they score."""

from flaneur.models.compute.jit import Array
from flaneur.models.ranking.pipeline import NO_PLACES, Pipeline
from flaneur.models.retrieval.filters import Condition


class Adjustment:
    """Subclasses override what they need. `ranked_list.ADJUSTMENTS` lists what makes them."""

    barred: Array = NO_PLACES
    """Places that are not to be listed."""
    barred_as = "excluded"
    """What an explanation calls those."""
    conditions: tuple[Condition, ...] = ()
    """Filters to apply besides the query's."""
    held_back: str | None = None
    """What an explanation says of a place that this lowers against the picks."""

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        """Add candidates, and return how many the ordinary search of `trees` should still add."""
        return wanted

    def change(self, pipeline: Pipeline, new: slice) -> Array | float:
        """What to add to the scores of `pipeline.places[new]`. A score is ln(relevance)."""
        return 0.0

    def reason(self, pipeline: Pipeline, candidate: int) -> str | None:
        """Words for a pick, to come before its others. They must not name a sensitive category."""
        return None
