"""The files that a path stands for: itself, or those in a folder or a zip archive."""

import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple
from urllib.parse import unquote

from flaneur.batch.files.options import FileError

MAX_PARTS = 100_000
MAX_EXPANSION = 200
"""How many times its own size compressed data may become, once past `SMALL_BYTES`."""
SMALL_BYTES = 64 << 20
STANDARD_INPUT = "-"
ZIP_START = b"PK\x03\x04"

_NOT_DATA = re.compile(
    r"(.*[^a-z])?(readme|licen[cs]e|notice|copying)([^a-z].*)?|.*\.(md|pdf|html?|crc|png|jpe?g)",
    re.IGNORECASE,
)
_REFUSED = {
    r"\[Content_Types\]\.xml|mimetype": "a workbook; save the sheet as CSV",
    r".*\.shp": "a shapefile; convert it to GeoJSON, as `ogr2ogr` does",
    r"(.*/)?(_delta_log|\.hoodie)/.*|(.*/)?metadata/.*\.metadata\.json": (
        "a Delta, Hudi or Iceberg table, whose files include deleted rows; export it as Parquet"
    ),
    r"(.*/)?erasures\.jsonl": "an export; unzip it, and publish the export's own folder",
}


class Part(NamedTuple):
    """One file to read."""

    label: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int | None
    """None for a pipe."""
    archived: bool = False
    partition: tuple[tuple[str, str | None], ...] = ()
    """The values that folders such as `city=Oslo` give to all its rows."""


def label(path: str | Path) -> str:
    """What messages call the file."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def expands_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > max(SMALL_BYTES, MAX_EXPANSION * packed)


@contextmanager
def parts_of(path: str | Path) -> Iterator[list[Part]]:
    """The parts in the order of their names. They can be opened until the block ends."""
    with ExitStack() as stack:
        try:
            if path == STANDARD_INPUT:
                parts = [Part(label(path), lambda: nullcontext(sys.stdin.buffer), None)]
            elif Path(path).is_dir():
                parts = _in_folder(Path(path))
            elif _is_zip(Path(path)):
                parts = _in_zip(Path(path), stack.enter_context(zipfile.ZipFile(path)))
            else:
                parts = [_file(Path(path))._replace(label=label(path))]
        except OSError as error:
            raise FileError(f"{path}: {error.strerror or error}") from error
        except FileError as error:
            raise FileError(f"{path}: {error}") from error
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise FileError(f"{path}: the zip archive is damaged or cut short") from error
        yield parts


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(ZIP_START)) == ZIP_START


def _file(path: Path) -> Part:
    return Part(str(path), lambda: path.open("rb"), path.stat().st_size if path.is_file() else None)


def _in_folder(folder: Path) -> list[Part]:
    files = islice((path for path in folder.rglob("*") if path.is_file()), MAX_PARTS + 1)
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    return [
        _file(folder / name)._replace(partition=_partition(PurePath(name)))
        for name in _data_files(sizes)
    ]


def _in_zip(path: Path, archive: zipfile.ZipFile) -> list[Part]:
    members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
    names = _data_files({name: member.file_size for name, member in members.items()})
    # A member is never read past the size that it declares.
    unpacked = sum(members[name].file_size for name in names)
    if expands_too_far(path.stat().st_size, unpacked):
        raise FileError(
            f"it unpacks to {unpacked:,} bytes, over {MAX_EXPANSION} times its size; "
            "if you trust it, unzip it first"
        )
    parts = []
    for name in names:
        member = members[name]
        # Python unpacks the other methods with no bound on memory.
        if member.flag_bits & 0x61 or member.compress_type not in (0, zipfile.ZIP_DEFLATED):
            raise FileError(f"{name} is encrypted or not compressed with Deflate; unzip it first")
        opener = partial(_open_member, archive, member)
        partition = _partition(PurePosixPath(name))
        parts.append(Part(f"{path}/{name}", opener, member.file_size, True, partition))
    return parts


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from error


def _data_files(sizes: dict[str, int]) -> Sequence[str]:
    """Leaves out empty files, documents, and the likes of `_SUCCESS`, `.crc` and `__MACOSX`."""
    if len(sizes) > MAX_PARTS:
        raise FileError(f"it holds over {MAX_PARTS:,} files")
    for pattern, what in _REFUSED.items():
        if any(map(re.compile(pattern).fullmatch, sizes)):
            raise FileError(f"this is {what}")
    names = [
        name
        for name, size in sorted(sizes.items())
        if size
        and not _NOT_DATA.fullmatch(name.rpartition("/")[2])
        and not any(step.startswith((".", "_")) and "=" not in step for step in name.split("/"))
    ]
    if not names:
        raise FileError("it holds no data file")
    return names


def _partition(path: PurePath) -> tuple[tuple[str, str | None], ...]:
    pairs = (step.split("=", 1) for step in path.parent.parts if "=" in step)
    return tuple(
        (name, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value))
        for name, value in pairs
    )
