"""A query in, its reply out."""

from flaneur.models.messages.construct import trusted
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.replies import Item, Plan, Recommendation
from flaneur.models.questions.day_out import planning
from flaneur.models.questions.explanations import explain
from flaneur.models.questions.items import heading, item_fields
from flaneur.models.questions.question import Records, settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.shared_state import SharedState


class Answerer:
    """Owns the working space for queries, so each thread that answers needs its own."""

    def __init__(self, shared: SharedState) -> None:
        self.shared, self.pipeline = shared, Pipeline(shared)

    def answer(self, query: Query, records: Records, now: float) -> Recommendation:
        """Raises `QueryError` for a query that cannot be answered."""
        ranked = RankedList(self.pipeline, settle(self.shared, query, records, now))
        ranked.retrieve()
        return reply_to(ranked)

    def plan(self, query: PlanQuery, records: Records, now: float) -> Plan:
        return planning.plan(self.pipeline, query, records, now)


def reply_to(ranked: RankedList) -> Recommendation:
    """Choose among the candidates that have been scored."""
    question, chosen = ranked.question, ranked.choose()
    picks, diversity = ranked.pipeline.describe(chosen.size)
    values = heading(question, ranked.pipeline.shared)
    values["score"], values["coverage"] = chosen.score, chosen.coverage
    values["diversity"] = diversity
    values["items"] = [trusted(Item, fields) for fields in item_fields(ranked, picks)]
    values["explanations"] = explain(ranked, chosen.size) if question.query.explain else None
    return trusted(Recommendation, values)
