"""CSV and its relatives: finds the header and the delimiter, then splits rows."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from flaneur.batch.files.columns import EXPORT_MARK, root_of
from flaneur.batch.files.formats.source import Block, Chunk
from flaneur.batch.files.kinds import FRIENDS, Kind
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.models.tables.columns import plain, recognise

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 50

_reader = partial(csv.reader, skipinitialspace=True)
_PUBLIC_HEADERS = {
    "tsmc2014": ("user_id", "poi_id", "", "category", "lat", "lon", "", "utc_timestamp"),
    "snap": ("user_id", "utc_timestamp", "lat", "lon", "poi_id"),
}


def read_delimited(
    text: Iterator[list[str]], kinds: Sequence[Kind], options: ReadOptions
) -> Iterator[Chunk]:
    """Yields every row that has as many cells as the header, and reports the others."""
    lines = next(text, [])
    header, delimiter, skipped = _layout(lines[:MAX_TITLE_LINES], kinds, options)
    lines, first_line = lines[skipped:], skipped + 1
    # An export's quotes are always quotes.
    width = 0 if EXPORT_MARK in header else len(header)
    widest = 0
    for following in chain(text, [[]]):
        rows, numbers, bad, used = _split(lines, first_line, delimiter, width, more=bool(following))
        # A cell too many is a trailing delimiter if all the first rows have it, or else a shift.
        widest = widest or min((len(row) for row in rows if any(row)), default=0)
        yield _tabulate(header, rows, numbers, bad, max(widest, len(header)))
        lines, first_line = lines[used:] + following, first_line + used


def _layout(
    top: list[str], kinds: Sequence[Kind], options: ReadOptions
) -> tuple[tuple[str, ...], str, int]:
    """The header, the delimiter, and the number of lines above the first row."""
    delimiters = "\t" if options.format == "tsv" else DELIMITERS
    candidates = [
        (tuple(cell.strip() for cell in row), delimiter, number)
        for number, line in enumerate(top, 1)
        for delimiter in delimiters
        for row in _reader([line[: csv.field_size_limit()]], delimiter=delimiter)
    ]
    if not any(any(row) for row, _, _ in candidates):
        raise FileError("the file is empty")

    def recognised(row: Sequence[str]) -> int:
        reached = set(map(root_of, options.columns.values())) - {""}
        nested = len(reached.intersection(row).difference(options.columns.values()))
        return nested + max(len(recognise(row, kind.names, options.columns)) for kind in kinds)

    best = max(candidates, key=lambda candidate: recognised(candidate[0]))
    header = options.header
    if options.format in _PUBLIC_HEADERS:
        if recognised(best[0]) > 1:
            raise FileError(f"line {best[2]} is a header, so leave out --format {options.format}")
        header = tuple(FRIENDS.names) if FRIENDS in kinds else _PUBLIC_HEADERS[options.format]
    if header:
        _, delimiter, _ = min(
            candidates, key=lambda candidate: abs(len(candidate[0]) - len(header))
        )
        return header, delimiter, 0
    if recognised(best[0]) == 0:
        raise FileError(
            "no row near the top has column names that Flaneur knows; map them with --column "
            "FIELD=NAME or, if there is no header, pass --header or --format tsmc2014|snap"
        )
    return best


def _split(
    lines: list[str], first_line: int, delimiter: str, width: int, more: bool
) -> tuple[list[list[str]], Sequence[int], list[BadRow], int]:
    """Rows, their line numbers, broken rows, and how many lines these took."""
    parse = partial(_reader, delimiter=delimiter, strict=True)
    try:
        rows = list(parse(lines))
        if len(rows) == len(lines):
            return rows, range(first_line, first_line + len(rows)), [], len(lines)
    except csv.Error:
        pass

    def whole(line: str) -> bool:
        """Whether a line is a full row by itself. In prose, a space follows a comma."""
        prose = line.count(f"{delimiter} ") if delimiter in ",;" else 0
        return width > 1 and not prose and line.count(delimiter) == width - 1

    rows, numbers, bad, used = [], [], [], 0
    while used < len(lines):
        start = used
        reader = parse(lines[i] for i in range(start, len(lines)))
        try:
            for row in reader:
                end = start + reader.line_num
                if end - used > 1 and whole(lines[used]) and whole(lines[end - 1]):
                    break  # Two quotes in different rows, such as "Big Al and Subs 12".
                rows.append(row)
                numbers.append(first_line + used)
                used = end
            else:
                break
        except csv.Error as error:
            if more and start + reader.line_num == len(lines):
                break  # The quoted cell may end in the next chunk.
            # Many programs write tabs and bars with no quoting at all.
            if delimiter in ",;" or not whole(lines[used]):
                reason = f"a stray quote or an oversized cell ({error})"
                bad.append(BadRow(first_line + used, reason))
                used += 1  # Resuming here keeps the rows that an open quote would swallow.
                continue
        rows.append(lines[used].rstrip("\r\n").split(delimiter))
        numbers.append(first_line + used)
        used += 1
    return rows, numbers, bad, used


def _tabulate(
    header: tuple[str, ...],
    rows: list[list[str]],
    numbers: Sequence[int],
    bad: list[BadRow],
    widest: int,
) -> Chunk:
    width = len(header)
    columns = list(zip(*rows, strict=True)) if set(map(len, rows)) == {width} else []
    # A blank row or a repeated header shows in any one column.
    if not columns or not {"", header[0]}.isdisjoint(map(str.strip, columns[0])):
        rows, numbers = _regular(header, rows, numbers, bad, widest)
        columns = list(zip(*rows, strict=True))
    return Chunk([Block(header, columns or [()] * width, numbers)], bad)


def _regular(
    header: tuple[str, ...],
    rows: list[list[str]],
    numbers: Sequence[int],
    bad: list[BadRow],
    widest: int,
) -> tuple[list[list[str]], list[int]]:
    """Drops blank rows and repeated headers, and adds rows of the wrong width to `bad`."""
    width = len(header)
    named = max(i for i, name in enumerate(header, 1) if name or i == 1)
    filled = [(row, n) for row, n in zip(rows, numbers, strict=True) if "".join(row).strip()]
    kept, kept_numbers = [], []
    for row, number in filled:
        if not named <= len(row) <= widest or "".join(row[width:]).strip():
            bad.append(BadRow(number, f"should have {width} cells but has {len(row)}"))
        elif row[named - 1].strip() != header[named - 1] or plain(row[0]) != plain(header[0]):
            kept.append((row + [""] * width)[:width])
            kept_numbers.append(number)
    return kept, kept_numbers
