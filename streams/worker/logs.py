"""Logs on standard error: JSON lines for machines, or text for a terminal."""

import logging
import sys
from datetime import UTC, datetime
from typing import Any

import orjson

from flaneur.store.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_QUIET_SECONDS = 10


def configure(settings: Settings) -> None:
    """Flaneur's lines at the chosen level, and its libraries' only when something is wrong."""
    as_text = (
        sys.stderr.isatty() if settings.log_format == "auto" else settings.log_format == "text"
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json())
    handler.addFilter(_Repeats())
    # At lower levels the libraries log records, and with them users' positions.
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("flaneur").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)
    # A new broker takes a moment to elect a coordinator. The health check reports a longer wait.
    logging.getLogger("aiokafka.consumer.group_coordinator").addFilter(
        lambda record: "GroupCoordinatorNotAvailableError" not in record.getMessage()
    )


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_extras(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(line, default=str).decode()


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        extras = "".join(f" {name}={value}" for name, value in _extras(record).items())
        time = self.formatTime(record, "%H:%M:%S")
        return f"{time} {record.levelname.lower():7} {record.message}{extras}"


class _Repeats(logging.Filter):
    """An outage makes the same complaint many times a second. Lets one through in ten seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        # Lines with fields report events, each of which matters.
        if record.levelno < logging.WARNING or _extras(record):
            return True
        source = record.pathname, record.lineno
        if record.created - self._last.get(source, 0) < _QUIET_SECONDS:
            return False
        self._last[source] = record.created
        return True
