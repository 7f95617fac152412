import json

import pytest

from flaneur.batch.files.kinds import CHECKINS, PLACES
from flaneur.batch.files.options import ReadOptions
from flaneur.batch.files.reader import read_batches


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or a path. Gives the messages, and the reasons by line."""

    def run(content, kinds=(CHECKINS, PLACES), **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "file"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        batches = list(read_batches(path, ReadOptions(**options), kinds))
        run.notes = "\n".join(note for batch in batches for note in batch.notes)
        run.ignored = batches[-1].ignored if batches else ()
        messages = [json.loads(value) for batch in batches for value in batch.values]
        return messages, dict(row for batch in batches for row in batch.bad)

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("flaneur.batch.files.formats.source.CHUNK_CHARACTERS", 120)
