"""`flaneur export`."""

from pathlib import Path

import click

from flaneur.commands.options import settings_options
from flaneur.store.settings import Settings


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@settings_options("redis", "namespace")
def command(settings: Settings, folder: Path) -> None:
    """Write check-ins, the catalogue, erasures and settings to DIR, which must be new or empty.

    Workers can keep running. `flaneur publish DIR` restores an export.
    """
    from flaneur.commands.progress import step
    from flaneur.store.store import Store

    with Store(settings) as store:
        head = store.require()  # An empty export of a misspelt namespace would pass for a backup.

        from flaneur.batch.export import export

        with step("Exporting") as report:
            total = max(head.users, 1)
            counts = export(store, folder, lambda users: report(f"{users:,} users", users / total))
    click.echo(
        f"Wrote {counts.checkins:,} check-ins, {counts.places:,} catalogue entries "
        f"and {counts.erasures:,} erasures to {folder}."
    )
