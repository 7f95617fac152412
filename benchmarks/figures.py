"""What a benchmark yields, and how it is judged and shown."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

_RELATIONS = {"≥": operator.ge, "≤": operator.le}


@dataclass(frozen=True)
class Figure:
    """One measurement. Its target bounds the ratio to the peer, or with no peer the value."""

    path: str
    value: float
    unit: str
    peer: float | None = None
    peer_name: str = ""
    target: tuple[str, float] | None = None
    """Such as ("≥", 2)."""
    speed_up: bool = False
    """Whether the ratio is the peer's over ours, as suits a time that should be shorter."""
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        if self.peer is None:
            return None
        return self.peer / self.value if self.speed_up else self.value / self.peer

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        relation, bound = self.target
        return _RELATIONS[relation](self.value if self.ratio is None else self.ratio, bound)

    def plain(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def cells(self) -> list[str]:
        peer, ratio, unit = "", "", f" {self.unit}"
        if self.peer is not None and self.ratio is not None:
            peer, ratio = f"{_short(self.peer)} ({self.peer_name})", f"{_short(self.ratio)}×"
            unit = "×"
        target = f"{self.target[0]} {self.target[1]:,g}{unit}" if self.target else ""
        verdict = {True: "met", False: "missed", None: ""}[self.met]
        return [self.path, f"{_short(self.value)} {self.unit}", peer, ratio, target, verdict]


def percentile(seconds: Sequence[float], rank: float) -> float:
    """In milliseconds."""
    return float(np.percentile(seconds, rank)) * 1000


def spread(seconds: Sequence[float]) -> dict[str, float]:
    ranks = {"p50_ms": 50, "p99_ms": 99, "max_ms": 100}
    return {"count": len(seconds)} | {name: percentile(seconds, at) for name, at in ranks.items()}


def table(figures: Iterable[Figure]) -> str:
    """Markdown, with its columns aligned."""
    rows = [["Path", "Measured", "Peer", "Ratio", "Target", ""], *map(Figure.cells, figures)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
