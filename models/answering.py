"""Any query to its reply, as the workers, `Recommender` and a campaign all do it."""

from collections.abc import Mapping
from typing import overload

from flaneur.models.messages.queries import BaseQuery, PlanQuery, Query
from flaneur.models.messages.replies import Answer, Plan, QueryError, Recommendation
from flaneur.models.messages.scenarios import Scenario
from flaneur.models.questions.answerer import Answerer
from flaneur.models.questions.question import Records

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
