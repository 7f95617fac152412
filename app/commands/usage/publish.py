"""`flaneur publish`: a file or an export, to the topics."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from flaneur.batch.files.export import is_export, read_config, read_export
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.options import FileError, ReadOptions
from flaneur.batch.files.reader import Batch, label, read_batches
from flaneur.commands.options import settings_options
from flaneur.commands.reading import MAX_SHOWN_ROWS, BadRows, printable, with_reading
from flaneur.models.limits import MAX_TEXT_LENGTH
from flaneur.store.settings import Settings

OnBatch = Callable[[Batch], None]


def _source(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not 0 < len(name.strip()) <= MAX_TEXT_LENGTH:
        raise click.BadParameter(f"must be 1 to {MAX_TEXT_LENGTH} characters")
    return name and name.strip()


@click.command("publish")
@click.argument("file", type=click.Path(exists=True, allow_dash=True))
@click.option("--places", is_flag=True, help="The file is a catalogue, whatever else it holds.")
@click.option(
    "--source",
    metavar="NAME",
    callback=_source,
    help="The file is the catalogue of this name, and its places are marked as coming from it.",
)
@click.option(
    "--retire",
    is_flag=True,
    help="Then delete the places of --source that the file no longer has, after saying how many.",
)
@click.option("--yes", is_flag=True, help="Retire without asking.")
@click.option("--dry-run", is_flag=True, help="Print the messages instead. Needs no server.")
@click.option("--all-errors", is_flag=True, help=f"List bad rows past the first {MAX_SHOWN_ROWS}.")
@with_reading
@settings_options("kafka", "redis", "namespace")
def command(
    settings: Settings,
    reading: ReadOptions,
    file: str,
    places: bool,
    retire: bool,
    yes: bool,
    dry_run: bool,
    all_errors: bool,
) -> None:
    """Send a file of events or places, or an exported folder, to the topics.

    FILE is CSV, TSV, JSON, JSON Lines, GeoJSON or Parquet, gzipped or not; a folder or a zip of
    them; or - for standard input. Bad rows are listed and left out, and make the exit status 1.
    Publishing a file twice does no harm.
    """
    if retire and not reading.source:
        raise click.UsageError("--retire needs --source NAME, the catalogue that the file replaces")
    if reading.source and _is_export(file):
        raise click.UsageError("an export's places keep their own sources; leave out --source")
    bad = BadRows(file, None if all_errors else MAX_SHOWN_ROWS)
    kinds = [PLACES] if places or reading.source else [CHECKINS, PLACES]
    listed: set[str | None] = set()
    on_batch: OnBatch = (lambda batch: listed.update(batch.keys)) if retire else lambda _: None
    if dry_run:
        for batch in _batches(file, reading, bad, kinds):
            click.echo(b"".join(value + b"\n" for value in batch.values), nl=False)
            on_batch(batch)
    else:
        publish_path(settings, file, reading, bad, kinds, on_batch)
    if retire and bad.count:
        click.echo("Nothing was retired, since a bad row may be a place to keep.", err=True)
    elif retire and reading.source:
        from flaneur.commands.retiring import retire_unlisted

        retire_unlisted(settings, reading.source, listed, ask=not yes, dry_run=dry_run)
    bad.finish()


def publish_path(
    settings: Settings,
    path: str | Path,
    reading: ReadOptions,
    bad: BadRows,
    kinds: Sequence[Kind] = (CHECKINS, PLACES),
    on_batch: OnBatch = lambda _: None,
) -> int:
    """Publishes a file or an export, says what was sent, and returns the number of records."""
    from flaneur.commands.operations.config import restore
    from flaneur.commands.progress import step
    from flaneur.streams.kafka.publish import Publisher

    if _is_export(path):
        restore(settings, read_config(Path(path)))
    sent: Counter[str] = Counter()
    with step(printable(f"Publishing {label(path)}")) as report, Publisher(settings) as publisher:
        topics = publisher.topics
        try:
            for batch in _batches(path, reading, bad, kinds):
                topic = topics.places if batch.kind is PLACES else topics.checkins
                publisher.send(topic, batch.keys, batch.values)
                sent[topic] += len(batch.values)
                on_batch(batch)
                report(f"{sent.total():,} records", batch.progress)
        except FileError as error:
            if not sent.total():
                raise
            publisher.flush()
            raise FileError(f"{error} ({sent.total():,} records before that were sent)") from error
    for topic, count in (+sent).items():
        click.echo(f"Published {count:,} {'record' if count == 1 else 'records'} to {topic}.")
    if not sent.total():
        click.echo("There was nothing to publish.")
    return sent.total()


def _batches(
    path: str | Path, reading: ReadOptions, bad: BadRows, kinds: Sequence[Kind]
) -> Iterator[Batch]:
    """The batches of a file or an export. Bad rows and unused columns are reported on the way."""
    exported = _is_export(path)
    noted: set[str] = set()
    for batch in read_export(Path(path)) if exported else read_batches(path, reading, kinds):
        bad.path, bad.unit = batch.file, batch.unit
        if unused := [name for name in batch.ignored if name not in noted]:
            noted.update(unused)
            note = f"Ignoring {', '.join(map(repr, unused))}; --column FIELD=NAME maps a column."
            click.echo(printable(note), file=sys.stderr)
        for row in batch.bad:
            bad(row)
        for note in () if exported else batch.notes:
            click.echo(printable(note), file=sys.stderr)
        yield batch


def _is_export(path: str | Path) -> bool:
    return path != "-" and Path(path).is_dir() and is_export(Path(path))
