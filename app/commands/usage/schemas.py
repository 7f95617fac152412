"""`flaneur schemas`: the messages, described for other languages' tools."""

import json
from pathlib import Path

import click

from flaneur.streams.schemas import documents


@click.command("schemas")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Print the AsyncAPI document, or write it and each message's JSON Schema to FOLDER."""
    texts = {name: json.dumps(document, indent=2) + "\n" for name, document in documents().items()}
    if folder is None:
        click.echo(texts["asyncapi.json"], nl=False)
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)
        click.echo(folder / name)
