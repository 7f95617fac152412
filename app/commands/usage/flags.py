"""A message's fields as flags. Its model supplies the names, the help and the checks."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import wraps
from typing import IO, Any, NamedTuple

import click

from flaneur.commands.options import Callback, flag
from flaneur.models.messages.base import Message
from flaneur.models.messages.receipts import receipt_from_text

_PREFIX = "field_"
_SHORT = {"user_id": ["--user"], "k": ["-k"]}
_CONDITION = re.compile(r"(.+?)(<=|>=|=)(.*)", re.DOTALL)
_SCALARS = {"integer": click.INT, "number": click.FLOAT}


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def _value(text: str) -> Any:
    """true, false, a number or a quoted text as in JSON, and any other text as it is."""
    return _json(text) if re.fullmatch(r'true|false|-?(0|[1-9]\d*)(\.\d+)?|".*"', text) else text


def _conditions(texts: Sequence[str]) -> dict[str, Any]:
    where: dict[str, Any] = {}
    for text in texts:
        if text.startswith("{"):
            where |= _json(text)
            continue
        name, operator, value = (
            m.groups() if (m := _CONDITION.fullmatch(text)) else (text, "=", "true")
        )
        if name.endswith(("<", ">", "!")) or (not m and re.search("[<>]", name)):
            raise ValueError("write NAME, NAME=VALUE, NAME<=NUMBER or NAME>=NUMBER")
        name, earlier, given = name.strip(), where.get(name.strip()), _value(value.strip())
        if earlier is not None and isinstance(earlier, dict) == (operator == "="):
            raise ValueError(f"{name} has both a value and a range")
        if operator != "=":
            where[name] = (earlier or {}) | {"max" if operator == "<=" else "min": given}
        elif earlier is None:
            where[name] = given
        else:
            where[name] = [*(earlier if isinstance(earlier, list) else [earlier]), given]
    return where


def _boost(text: str) -> Any:
    if text.startswith("{"):
        return _json(text)
    if not (match := re.fullmatch(r"(\d*\.?\d+):(.+)", text, re.DOTALL)):
        raise ValueError("write FACTOR:category=NAME, FACTOR:poi_id=ID or FACTOR:CONDITION")
    name, _, value = match[2].partition("=")
    plural = {"category": "categories", "poi_id": "poi_ids"}.get(name)
    return {"factor": float(match[1])} | (
        {plural: [value]} if plural else {"where": _conditions([match[2]])}
    )


def _box(texts: Sequence[str]) -> list[float]:
    try:
        west, south, east, north = map(float, texts[-1].strip("[]").split(","))
    except ValueError:
        raise ValueError("write four numbers, such as 2.33,48.85,2.36,48.87") from None
    return [west, south, east, north]


class _Notation(NamedTuple):
    """How a field that is neither a scalar nor a list of them is typed."""

    metavar: str
    advice: str
    read: Callable[[Sequence[str]], Any]
    """From the text of each use of the flag."""


_AS_JSON = _Notation("JSON", "", lambda texts: _json(texts[-1]))
_NOTATIONS = {
    "after": _Notation(
        "PARTITION:OFFSET", "Repeatable.", lambda texts: [receipt_from_text(t) for t in texts]
    ),
    "bbox": _Notation("WEST,SOUTH,EAST,NORTH", "", _box),
    "where": _Notation(
        "CONDITION",
        "Repeatable: vegan, 'price<=2', cuisine=thai (again for a choice of values), or JSON.",
        _conditions,
    ),
    "boost": _Notation(
        "FACTOR:WHAT",
        "Repeatable: 2:category=Bar, 1.5:poi_id=p7, '2:price<=1', or JSON.",
        lambda texts: [
            each for t in texts for each in (_json(t) if t.startswith("[") else [_boost(t)])
        ],
    ),
}


def field_options(
    model: type[Message], without: Collection[str] = ()
) -> Callable[[Callback], Callback]:
    """Give a command a flag for each field, and pass it `fields`: just those that were given."""
    schemas = model.model_json_schema()["properties"]
    names = [name for name in model.model_fields if name not in without]

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def call(*args: Any, **params: Any) -> Any:
            fields = {}
            for name in names:
                value = params.pop(_PREFIX + name)
                if file := params.pop(f"{_PREFIX}{name}_file", None):
                    fields[name] = [*value, *_lines(file)]
                elif value not in (None, ()):
                    fields[name] = value
            return callback(*args, fields=fields, **params)

        for option in reversed([each for name in names for each in _options(name, schemas)]):
            option(call)
        return call

    return decorate


def _options(name: str, schemas: Mapping[str, Any]) -> Iterator[Callable[[Callback], Callback]]:
    schema = schemas[name]
    text, default = schema.get("description", ""), schema.get("default")
    choices = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    shape, flags = choices[0], [*_SHORT.get(name, ()), flag(name)]
    options: dict[str, Any] = {"default": None}
    if name in _NOTATIONS or not _is_scalar(shape.get("items", shape)):
        notation = _NOTATIONS.get(name, _AS_JSON)
        text += f" {notation.advice}"
        options = {"multiple": True, "metavar": notation.metavar, "callback": _reader(notation)}
    elif shape.get("type") == "array":
        singular = re.sub("s$", "", re.sub("ies$", "y", name))
        if singular != name and singular not in schemas:
            flags.insert(0, flag(singular))
        from_file = f"{flag(name)}-file"
        text += f" Repeat it, or give {from_file} with one on each line."
        options = {"multiple": True, "metavar": _metavar(shape["items"])}
        file = click.File(encoding="utf-8-sig")
        yield click.option(from_file, f"{_PREFIX}{name}_file", type=file, hidden=True)
    elif shape.get("type") == "boolean":
        flags = [f"{flag(name)}/{flag('no_' + name)}"]
    elif "enum" in shape:
        options["type"] = click.Choice(shape["enum"])
    elif isinstance(shape["type"], str) and shape["type"] in _SCALARS:
        options["type"] = _SCALARS[shape["type"]]
    else:
        options["metavar"] = _metavar(shape)
    if default is not None and default is not False:
        text += f"  [default: {default}]"
    yield click.option(*flags, _PREFIX + name, help=text.strip(), **options)


def _is_scalar(schema: Mapping[str, Any]) -> bool:
    return schema.get("type", "object") not in ("object", "array")


def _metavar(schema: Mapping[str, Any]) -> str:
    return "ID" if "integer" in schema["type"] else "TIME" if "number" in schema["type"] else "NAME"


def _reader(notation: _Notation) -> Callable[[click.Context, click.Parameter, Any], Any]:
    def read(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> Any:
        try:
            return notation.read(texts) if texts else None
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return read


def _lines(file: IO[str]) -> list[str]:
    try:
        return [line for line in file.read().split("\n") if line]
    except UnicodeDecodeError:
        raise click.UsageError(f"{file.name} is not UTF-8 text") from None
