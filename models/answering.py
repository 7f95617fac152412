"""Any query to its reply, as the workers, `Recommender` and a campaign all do it."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import overload

from flaneur.models.messages.queries import BaseQuery, PlanQuery, Query
from flaneur.models.messages.replies import (
    Answer,
    Failure,
    Plan,
    Problem,
    QueryError,
    Recommendation,
)
from flaneur.models.messages.scenarios import Scenario
from flaneur.models.questions.answerer import Answerer
from flaneur.models.questions.question import Records
from flaneur.models.shared_state import SharedState

_WORTH_A_THREAD = 32
Scenarios = Mapping[str, Scenario]


@overload
def respond(
    answerer: Answerer, query: Query, records: Records, scenarios: Scenarios, now: float
) -> Recommendation: ...


@overload
def respond(
    answerer: Answerer, query: PlanQuery, records: Records, scenarios: Scenarios, now: float
) -> Plan: ...


@overload
def respond(
    answerer: Answerer, query: BaseQuery, records: Records, scenarios: Scenarios, now: float
) -> Answer: ...


def respond(
    answerer: Answerer, query: BaseQuery, records: Records, scenarios: Scenarios, now: float
) -> Answer:
    """`records` holds those of `query.members`. Raises `QueryError` if there is no answer."""
    if (name := query.scenario) is None:
        return _answer(answerer, query, records, now)
    if (scenario := scenarios.get(name)) is None:
        raise QueryError("invalid_query", f"scenario: none is called {name!r}")
    variant = scenario.variant_of(name, query.user_id) if query.user_id else None
    reply = _answer(answerer, scenario.complete(query, variant), records, now)
    reply.scenario, reply.variant = name, variant
    return reply


def _answer(answerer: Answerer, query: BaseQuery, records: Records, now: float) -> Answer:
    if type(query) is PlanQuery:
        return answerer.plan(query, records, now)
    assert isinstance(query, Query)
    return answerer.answer(query, records, now)


def answer_many(
    shared: SharedState,
    queries: Sequence[Query],
    records: Records,
    scenarios: Scenarios,
    now: float,
) -> list[Recommendation | Failure]:
    """A reply for each query, in order, on a thread for each core. The kernels free the GIL."""

    def answer_share(share: Sequence[Query]) -> list[Recommendation | Failure]:
        answerer = Answerer(shared)
        replies: list[Recommendation | Failure] = []
        for query in share:
            try:
                replies.append(respond(answerer, query, records, scenarios, now))
            except QueryError as error:
                problem = Problem(code=error.code, message=error.message)
                replies.append(Failure(request_id=query.request_id, error=problem))
        return replies

    shared.indexed()  # Built once, before the threads need it.
    size = max(-(-len(queries) // (os.cpu_count() or 1)), _WORTH_A_THREAD)
    with ThreadPoolExecutor() as pool:
        shares = (queries[start : start + size] for start in range(0, len(queries), size))
        return list(chain.from_iterable(pool.map(answer_share, shares)))
