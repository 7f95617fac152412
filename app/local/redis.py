"""Redis, with its append-only file on."""

from pathlib import Path
from typing import ClassVar

from flaneur.local.ports import HOST
from flaneur.local.programs import REDIS
from flaneur.local.server import Server


class LocalRedis(Server):
    """`config` holds redis.conf directives, such as `{"maxmemory": "64mb"}`."""

    name = "Redis"
    ready_line = "Ready to accept connections"
    program = REDIS
    # Redis exits if the locale that it is given is not installed.
    variables: ClassVar = {"LC_ALL": "C"}

    @property
    def url(self) -> str:
        """The value for FLANEUR_REDIS."""
        return f"redis://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        directives = {
            "bind": HOST,
            "port": self.port,
            "appendonly": "yes",
            # At the default of 64 MB, a busy stream would set off a rewrite every few seconds.
            "auto-aof-rewrite-min-size": "512mb",
            "save": '""',
            "maxmemory-policy": "noeviction",
            **self.config,
        }
        file = self.directory / "redis.conf"
        file.write_text("".join(f"{name} {value}\n" for name, value in directives.items()))
        return [self.program.find(), file]
