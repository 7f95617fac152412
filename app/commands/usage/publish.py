"""`flaneur publish`: a file or an export, to the topics."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from flaneur.batch.files.export import read_config, read_export
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.options import FileError, ReadOptions
from flaneur.batch.files.reader import Batch, label, read_batches
from flaneur.commands.options import settings_options
from flaneur.commands.reading import MAX_SHOWN_ROWS, BadRows, printable, with_reading
from flaneur.store.settings import Settings


@click.command("publish")
@click.argument("file", type=click.Path(exists=True, allow_dash=True))
@click.option("--places", is_flag=True, help="The file is a catalogue, whatever else it holds.")
@click.option("--dry-run", is_flag=True, help="Print the messages instead. Needs no server.")
@click.option("--all-errors", is_flag=True, help=f"List bad rows past the first {MAX_SHOWN_ROWS}.")
@with_reading
@settings_options("kafka", "redis", "namespace")
def command(
    settings: Settings,
    reading: ReadOptions,
    file: str,
    places: bool,
    dry_run: bool,
    all_errors: bool,
) -> None:
    """Send a file of check-ins or places, or an exported folder, to the topics.

    FILE is CSV, TSV, JSON Lines or Parquet, gzipped or not, or - for standard input. Bad rows are
    listed and left out, and make the exit status 1. Publishing a file twice does no harm.
    """
    bad = BadRows(file, None if all_errors else MAX_SHOWN_ROWS)
    kinds = [PLACES] if places else [CHECKINS, PLACES]
    if dry_run:
        for batch in _batches(file, reading, bad, kinds):
            click.echo(b"".join(value + b"\n" for value in batch.values), nl=False)
    else:
        publish_path(settings, file, reading, bad, kinds)
    bad.finish()


def publish_path(
    settings: Settings,
    path: str | Path,
    reading: ReadOptions,
    bad: BadRows,
    kinds: Sequence[Kind] = (CHECKINS, PLACES),
) -> int:
    """Publishes a file or an export, says what was sent, and returns the number of records."""
    from flaneur.commands.operations.config import restore
    from flaneur.commands.progress import step
    from flaneur.streams.kafka.publish import Publisher

    if path != "-" and Path(path).is_dir():
        restore(settings, read_config(Path(path)))
    sent: Counter[str] = Counter()
    with step(printable(f"Publishing {label(path)}")) as report, Publisher(settings) as publisher:
        topics = publisher.topics
        try:
            for batch in _batches(path, reading, bad, kinds):
                topic = topics.places if batch.kind is PLACES else topics.checkins
                publisher.send(topic, batch.keys, batch.values)
                sent[topic] += len(batch.values)
                report(f"{sent.total():,} records", batch.progress)
        except FileError as error:
            if not sent.total():
                raise
            publisher.flush()
            raise FileError(f"{error} ({sent.total():,} records before that were sent)") from error
    for topic, count in sent.items():
        click.echo(f"Published {count:,} {'record' if count == 1 else 'records'} to {topic}.")
    if not sent:
        click.echo("There was nothing to publish.")
    return sent.total()


def _batches(
    path: str | Path, reading: ReadOptions, bad: BadRows, kinds: Sequence[Kind]
) -> Iterator[Batch]:
    """The batches of a file or an export. Bad rows and unused columns are reported on the way."""
    exported = path != "-" and Path(path).is_dir()
    noted: set[str] = set()
    for batch in read_export(Path(path)) if exported else read_batches(path, reading, kinds):
        bad.path = batch.file
        if unused := [name for name in batch.ignored if name not in noted]:
            noted.update(unused)
            note = f"Ignoring {', '.join(map(repr, unused))}; --column FIELD=NAME maps a column."
            click.echo(printable(note), file=sys.stderr)
        for row in batch.bad:
            bad(row)
        yield batch
