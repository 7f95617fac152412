"""A query in, its reply out."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from flaneur.models.messages.construct import trusted
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.replies import Failure, Item, Plan, Problem, QueryError, Recommendation
from flaneur.models.questions import day_out
from flaneur.models.questions.explanations import explain
from flaneur.models.questions.items import heading, item_fields
from flaneur.models.questions.question import Records, settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.shared_state import SharedState

_WORTH_A_THREAD = 32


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
        return day_out.plan(self.pipeline, query, records, now)


def reply_to(ranked: RankedList) -> Recommendation:
    """Choose among the candidates that have been scored."""
    question, chosen = ranked.question, ranked.choose()
    picks, diversity = ranked.pipeline.describe(chosen.size)
    values = heading(ranked)
    values["score"], values["coverage"], values["diversity"] = (
        chosen.score,
        chosen.coverage,
        diversity,
    )
    values["items"] = [trusted(Item, fields) for fields in item_fields(ranked, picks)]
    values["explanations"] = explain(ranked, chosen.size) if question.query.explain else None
    return trusted(Recommendation, values)


def answer_many(
    shared: SharedState, queries: Sequence[Query], records: Records, now: float
) -> list[Recommendation | Failure]:
    """A reply for each query, in order, on a thread for each core. The kernels free the GIL."""

    def answer_share(share: Sequence[Query]) -> list[Recommendation | Failure]:
        answerer = Answerer(shared)
        replies: list[Recommendation | Failure] = []
        for query in share:
            try:
                replies.append(answerer.answer(query, records, now))
            except QueryError as error:
                problem = Problem(code=error.code, message=error.message)
                replies.append(Failure(request_id=query.request_id, error=problem))
        return replies

    shared.indexed()  # Built once, before the threads need it.
    size = max(-(-len(queries) // (os.cpu_count() or 1)), _WORTH_A_THREAD)
    with ThreadPoolExecutor() as pool:
        shares = (queries[start : start + size] for start in range(0, len(queries), size))
        return list(chain.from_iterable(pool.map(answer_share, shares)))
