"""`flaneur settings`."""

import click
from pydantic import SecretStr

from flaneur.commands.options import as_text, flag, settings_options, variable
from flaneur.store.settings import Settings


@click.command("settings")
@settings_options()
def command(settings: Settings) -> None:
    """List every setting with its flag, its variable and its present value. Secrets are hidden.

    Workers take the model settings from the namespace, which `flaneur config` shows.
    """
    for name, field in Settings.model_fields.items():
        value = settings.redis_address if name == "redis" else getattr(settings, name)
        shown = "(hidden)" if isinstance(value, SecretStr) else as_text(value)
        heading = f"{click.style(flag(name), bold=True)}  {variable(name)}"
        click.echo(heading if value is None else f"{heading} = {click.style(shown, fg='cyan')}")
        click.echo(
            click.wrap_text(
                field.description or "", initial_indent="    ", subsequent_indent="    "
            )
        )
