"""What a report says, apart from how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Values = Sequence[float | None]
"""None is a figure that does not exist, such as the accuracy of an empty group."""


@dataclass(frozen=True)
class Table:
    """Named rows of numbers."""

    title: str
    corner: str
    """The heading over the rows' names."""
    columns: Mapping[str, str]
    """Each column's heading and format specification, such as `{"P@5": ".4f"}`."""
    rows: Mapping[str, Values]
    highlight: Sequence[str] = ()
    """Columns whose largest value is stressed."""

    def cells(self, row: str) -> list[tuple[str, bool]]:
        """A row as text, and whether to stress each cell."""
        cells = []
        for at, (column, specification) in enumerate(self.columns.items()):
            value = self.rows[row][at]
            if value is None:
                cells.append(("–", False))
                continue
            best = max(v for values in self.rows.values() if (v := values[at]) is not None)
            cells.append((format(value, specification), column in self.highlight and value == best))
        return cells


@dataclass(frozen=True)
class Plot:
    """Series of non-negative values over labelled, evenly spaced positions."""

    title: str
    kind: Literal["bars", "lines"]
    x: Sequence[str]
    series: Mapping[str, Values]
    x_label: str = ""
    log: bool = False
    """Whether lines are drawn on a logarithmic scale."""


@dataclass(frozen=True)
class Section:
    """One question and its evidence. The terminal leaves the plots out."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Report:
    """A title, the facts of the run, and what it found."""

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()
