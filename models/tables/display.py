"""A reply's items as a data frame, and as a table in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import Any, Literal

from pydantic import BaseModel

Library = Literal["pandas", "polars", "pyarrow"]
_CAPTION = ("user_id", "city", "personalized", "warnings")


def as_frame(items: Sequence[BaseModel], model: type[BaseModel], library: Library) -> Any:
    """A row for each item, with its `rank` from 1 and a column for each of the model's fields."""
    import narwhals as nw  # Slow to load, and the clients import this module.

    columns = _columns(items, model)
    # Places differ in their attributes, and a frame's column has one type.
    attributes = [each or {} for each in columns.pop("attributes", ())]
    for name in dict.fromkeys(name for each in attributes for name in each):
        values = [each.get(name) for each in attributes]
        kinds = {float if type(value) is int else type(value) for value in values}
        if len(kinds - {type(None)}) > 1:
            values = [None if value is None else _text(value) for value in values]
        elif float in map(type, values):
            values = [None if value is None else float(value) for value in values]
        columns[f"attributes.{name}"] = values
    return nw.from_dict(columns, backend=library).to_native()


def as_html(items: Sequence[BaseModel], model: type[BaseModel], reply: BaseModel) -> str:
    """Columns that no item fills are left out."""
    facts = {name: getattr(reply, name, None) for name in _CAPTION}
    caption = _text({name: value for name, value in facts.items() if value not in (None, [])})
    columns = {
        name: values
        for name, values in _columns(items, model).items()
        if not items or any(map(_text, values))
    }
    head = "".join(f"<th>{name}</th>" for name in columns)
    rows = (
        "".join(f'<td style="text-align:left">{escape(_text(cell))}</td>' for cell in row)
        for row in zip(*columns.values(), strict=True)
    )
    # The classes keep Jupyter from typesetting text between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead><tr>{head}</tr></thead>"
        f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"
    )


def _columns(items: Sequence[BaseModel], model: type[BaseModel]) -> dict[str, list[Any]]:
    fields = {name: [getattr(item, name) for item in items] for name in model.model_fields}
    return {"rank": list(range(1, len(items) + 1))} | fields


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return "" if value is None else f"{round(value, 5)}" if type(value) is float else str(value)
