"""The file of a saved `Recommender`: a signature, a SHA-256 digest, then the data under zstd."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cramjam

from flaneur.models.storage.stored_format import FormatError

_SIGNATURE = b"\x89Flaneur"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replaces the file in one step. Only its owner can read it: it tells where people went."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write(path: Path, data: bytes) -> None:
    packed = bytes(cramjam.zstd.compress(data, level=1))
    with replacing(path) as file:
        file.writelines([_SIGNATURE, hashlib.sha256(packed).digest(), packed])


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise FormatError(f"{path} was not written by Recommender.save")
        digest, packed = file.read(hashlib.sha256().digest_size), file.read()
    if hashlib.sha256(packed).digest() != digest:
        raise FormatError(f"{path} is damaged or cut short")
    return bytes(cramjam.zstd.decompress(packed))
