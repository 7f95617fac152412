"""Finding Java, Redis and Kafka's jars, and fetching those this machine lacks."""

import asyncio
import hashlib
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

_PINS = Path(__file__).with_name("kafka-jars.txt")


class DownloadError(OSError):
    """A program could not be fetched, or is not the one that was pinned."""


@dataclass(frozen=True)
class Program:
    """An executable, taken from PATH when it is recent enough and from conda-forge otherwise."""

    name: str
    least_version: int
    package: str
    package_version: str

    def find(self) -> Path:
        """Where the program is, after installing it into the cache if need be."""
        on_path = shutil.which(self.name)
        if on_path and _major_version(on_path) >= self.least_version:
            return Path(on_path)
        prefix = _cache() / f"{self.package}-{self.package_version}"
        complete = prefix / "complete"
        with FileLock(f"{prefix}.lock"):
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(f"{self.package} {self.package_version}.*", prefix))
                complete.touch()
        return prefix / "bin" / self.name


JAVA = Program("java", least_version=17, package="openjdk", package_version="21")
REDIS = Program("redis-server", least_version=7, package="redis-server", package_version="8")


def kafka_jars() -> list[Path]:
    """Kafka's class path. Every jar is checked against its pinned digest at every call."""
    lines = _PINS.read_text(encoding="ascii").splitlines()
    pins = dict(line.split() for line in lines if not line.startswith("#"))
    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(fetch_jar, pins, pins.values()))


def fetch_jar(coordinates: str, sha256: str) -> Path:
    """The cached jar for `group:artifact:version`, downloaded again if it is missing or damaged."""
    group, artifact, version = coordinates.split(":")
    jar = _cache() / "jars" / f"{artifact}-{version}.jar"
    if jar.exists() and _digest(jar) == sha256:
        return jar

    from jgo.maven import MavenContext

    jar.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        project = MavenContext(repo_cache=Path(scratch), timeout=60).project(group, artifact)
        try:
            fetched = project.at_version(version).artifact().resolve()
        except (OSError, RuntimeError) as error:
            raise DownloadError(f"could not download {coordinates}: {error}") from error
        if _digest(fetched) != sha256:
            raise DownloadError(f"the download of {coordinates} does not have its pinned SHA-256")
        return fetched.replace(jar)


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:  # rattler's errors have no common base.
        raise DownloadError(f"could not install {spec} from conda-forge: {error}") from error


@cache
def _major_version(executable: str) -> int:
    """Zero for a program that does not run, such as the stand-in for Java that macOS ships."""
    output = subprocess.run([executable, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"\d+", output)
    return int(found[0]) if found else 0


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _cache() -> Path:
    return platformdirs.user_cache_path("flaneur", ensure_exists=True)
