"""`flaneur plan`: a day out, asked for through Kafka."""

from typing import Any

import click

from flaneur.commands.options import settings_options
from flaneur.commands.usage.asking import query_options, reporting_errors
from flaneur.commands.usage.display import show_plan
from flaneur.models.messages.queries import PlanQuery
from flaneur.store.settings import Settings


@click.command("plan")
@query_options(PlanQuery)
@settings_options("kafka", "namespace")
def command(settings: Settings, fields: dict[str, Any], timeout: float, as_json: bool) -> None:
    """Plan a day out on foot, for a user or a group."""
    from flaneur.streams.client.blocking import Client

    with reporting_errors(fields, as_json), Client(settings, timeout=timeout) as client:
        plan = client.plan(**fields)
    if as_json:
        click.echo(plan.model_dump_json(ensure_ascii=True))
    else:
        show_plan(plan, fields.get("user_ids", ()))
