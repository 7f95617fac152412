import hashlib
from pathlib import Path

import pytest
from jgo.maven import Artifact

from flaneur.local import programs

JAR = b"a jar"
PIN = hashlib.sha256(JAR).hexdigest()


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """The bytes that each download will bring, in place of the network's."""
    queue = []

    def resolve(artifact):
        file = artifact.context.repo_cache / "download"
        file.write_bytes(queue.pop(0))
        return file

    monkeypatch.setattr(programs, "_cache", lambda: tmp_path)
    monkeypatch.setattr(Artifact, "resolve", resolve)
    return queue


def test_a_jar_is_downloaded_once_and_again_when_damaged(downloads):
    downloads += [JAR, JAR]
    jar = programs.fetch_jar("org.example:thing:1", PIN)
    assert programs.fetch_jar("org.example:thing:1", PIN) == jar
    assert len(downloads) == 1
    jar.write_bytes(b"a ja")
    assert programs.fetch_jar("org.example:thing:1", PIN).read_bytes() == JAR


def test_a_jar_with_another_digest_is_refused_and_not_kept(downloads, tmp_path):
    downloads.append(b"another jar")
    with pytest.raises(programs.DownloadError, match="pinned SHA-256"):
        programs.fetch_jar("org.example:thing:1", PIN)
    assert not list((tmp_path / "jars").iterdir())


@pytest.mark.parametrize(
    ("script", "suitable"),
    [("echo openjdk 17.0.2 2022-01-18", True), ("echo openjdk 11.0.2", False), ("exit 1", False)],
)
def test_java_comes_from_path_only_when_recent_enough(script, suitable, monkeypatch, tmp_path):
    async def install(spec, prefix):
        prefix.mkdir()

    java = tmp_path / "java"
    java.write_text(f"#!/bin/sh\n{script}\n")
    java.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_cache", lambda: tmp_path)
    monkeypatch.setattr(programs, "_install", install)
    expected = Path("java" if suitable else "openjdk-21/bin/java")
    assert programs.JAVA.find() == tmp_path / expected
