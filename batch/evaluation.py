"""`flaneur.evaluate`: any of the protocols, on a file or on check-ins in memory."""

from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from flaneur.batch.files.kinds import CHECKINS, Kind
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.batch.files.reader import OnBad, read_messages
from flaneur.batch.protocols.chen import evaluate_chen
from flaneur.batch.protocols.cheng import evaluate_cheng
from flaneur.batch.protocols.common import ProtocolError
from flaneur.batch.protocols.loading import load_visits
from flaneur.batch.replay import evaluate_replay, evaluate_split
from flaneur.batch.replay.split import SplitCheckIn
from flaneur.models.messages.base import explain
from flaneur.models.messages.events import CheckIn
from flaneur.models.papers.registry import MODELS
from flaneur.models.settings import ModelSettings
from flaneur.models.tables import frames

_SPLIT_NAMES = {
    "split": ["split", "splittag"],
    "target": ["target", "istarget"],
    "trajectory_id": ["trajectoryid", "trajid", "sessionid"],
}
_SPLIT_ROWS = Kind("check-ins with a split", SplitCheckIn, {**CHECKINS.names, **_SPLIT_NAMES})
_PROTOCOLS: dict[str, Any] = {
    "replay": evaluate_replay,
    "split": evaluate_split,
    "cheng": evaluate_cheng,
    "chen": evaluate_chen,
}
Row = TypeVar("Row", bound=CheckIn)


def evaluate(
    data: Any,
    protocol: str = "replay",
    *,
    reading: ReadOptions | None = None,
    on_bad: OnBad | None = None,
    **options: Any,
) -> Any:
    """Measure the models on a file's path or, for replay and split, on a frame or an iterable.

    `protocol` is replay, split, cheng or chen.
    `options` are the flags of `flaneur evaluate` and, for replay and split, the fields of
    `ModelSettings`. The result is a pydantic model, and its `show()` prints the tables.
    Without `on_bad`, the first bad row is an error.
    """
    if protocol not in _PROTOCOLS:
        raise ProtocolError(f"protocol must be one of {', '.join(_PROTOCOLS)}")
    run = _PROTOCOLS[protocol]
    if protocol in ("cheng", "chen"):
        if not isinstance(data, str | Path):
            raise TypeError(f"the {protocol} protocol takes the path of a file")
        models = [_paper_model(name) for name in dict.fromkeys(options.pop("models", ()))]
        given = {name: options.pop(name) for name in ("friends", "level") if name in options}
        return run(load_visits(data, on_bad or _refuse, reading, **given), models, **options)
    settings = {name: options.pop(name) for name in ModelSettings.model_fields if name in options}
    signature(run).bind(data, **options)  # a misspelt option fails before a long read
    kind, model = (_SPLIT_ROWS, SplitCheckIn) if protocol == "split" else (CHECKINS, CheckIn)
    if isinstance(data, str | Path):
        rows: Any = map(model.model_validate_json, read_messages(data, reading, on_bad, kind))
    else:
        rows = _validated(data, model, on_bad or _refuse)
    return run(rows, ModelSettings(**settings), **options)


def _validated(rows: Any, model: type[Row], on_bad: OnBad) -> Iterator[Row]:
    for number, row in enumerate(frames.messages(rows, [model]), 1):
        try:
            yield model.model_validate(frames.without_missing(row))
        except ValidationError as error:
            on_bad(BadRow(number, explain(error)))


def _paper_model(name: str) -> Any:
    if name not in MODELS:
        raise ProtocolError(f"no model is called {name!r}; use {', '.join(MODELS)}")
    return MODELS[name]


def _refuse(row: BadRow) -> None:
    raise FileError(f"row {row.line}: {row.reason}")
