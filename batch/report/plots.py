"""Bar and line plots as inline SVG."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from flaneur.batch.report.content import Plot
from flaneur.batch.report.markup import add

_WIDTH, _MARGIN = 480, 12
_COLOURS = 11  # page.css defines .c0 to .c10


def add_plot(parent: Element, plot: Plot) -> None:
    """Append the plot as a figure with a caption, and a legend if it has several series."""
    figure = add(parent, "figure")
    add(figure, "figcaption", plot.title)
    svg = add(figure, "svg")
    height = _draw_bars(svg, plot) if plot.kind == "bars" else _draw_lines(svg, plot)
    svg.set("viewBox", f"0 0 {_WIDTH} {height}")
    if len(plot.series) > 1:
        legend = add(figure, "ul", class_="legend")
        for number, name in enumerate(plot.series):
            add(legend, "li", name, class_=_colour(number))


def _draw_bars(svg: Element, plot: Plot) -> int:
    """Bars lie flat, which leaves room for long names."""
    left = min(8 * max(map(len, plot.x), default=0) + _MARGIN, _WIDTH // 2)
    unit = (_WIDTH - left - 56) / (max(_values(plot), default=0) or 1)
    thickness = 18 if len(plot.series) == 1 else 12
    group = thickness * len(plot.series)
    for at, label in enumerate(plot.x):
        top = at * (group + 8)
        add(svg, "text", label, x=left - 8, y=top + group / 2, class_="end name")
        for number, values in enumerate(plot.series.values()):
            if (value := values[at]) is not None:
                y, length = top + number * thickness, value * unit
                bar = add(svg, "g", class_=_colour(number))
                add(bar, "rect", x=left, y=y, width=length, height=thickness - 1, rx=2)
                add(svg, "text", _brief(value), x=left + length + 5, y=y + thickness / 2)
    return len(plot.x) * (group + 8)


def _draw_lines(svg: Element, plot: Plot) -> int:
    left, bottom = 48, 230
    ticks = _log_ticks(_values(plot)) if plot.log else _ticks(_values(plot))
    scale = math.log if plot.log else float

    def y(value: float) -> float:
        share = (scale(value) - scale(ticks[0])) / (scale(ticks[-1]) - scale(ticks[0]))
        return bottom - share * (bottom - _MARGIN)

    xs = np.linspace(left + 24, _WIDTH - 32, len(plot.x))
    for tick in ticks:
        add(svg, "line", x1=left, x2=_WIDTH, y1=y(tick), y2=y(tick))
        add(svg, "text", _brief(tick), x=left - 6, y=y(tick), class_="end")
    for x, label in list(zip(xs, plot.x, strict=True))[:: len(xs) // 12 + 1]:
        add(svg, "text", label, x=x, y=bottom + 14, class_="middle")
    add(svg, "text", plot.x_label, x=(left + _WIDTH) / 2, y=bottom + 34, class_="middle name")
    for number, (name, values) in enumerate(plot.series.items()):
        series, points = add(svg, "g", class_=f"series {_colour(number)}"), []
        for x, label, value in zip(xs, plot.x, values, strict=True):
            if value is not None and (value > 0 or not plot.log):
                points.append(f"{x:.1f},{y(value):.1f}")
                dot = add(series, "circle", cx=x, cy=y(value), r=3)
                add(dot, "title", f"{name} at {label}: {_brief(value)}")
        add(add(series, "polyline", points=" ".join(points)), "title", name)
    return bottom + 44


def _values(plot: Plot) -> list[float]:
    return [value for values in plot.series.values() for value in values if value is not None]


def _ticks(values: list[float]) -> list[float]:
    """About five round steps that span the values, and at least a tenth of the largest."""
    top = max(values, default=0) or 1
    low = min([*values, 0.9 * top])
    decade = 10 ** math.floor(math.log10((top - low) / 5))
    step = next(m * decade for m in (1, 2, 5, 10, 20) if 5 * m * decade >= top - low)
    return [n * step for n in range(math.floor(low / step), math.ceil(round(top / step, 9)) + 1)]


def _log_ticks(values: list[float]) -> list[float]:
    powers = [math.floor(math.log10(value)) for value in values if value > 0] or [0]
    return [10.0**power for power in range(min(powers), max(powers) + 2)]


def _brief(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _colour(number: int) -> str:
    return f"c{number % _COLOURS}"
