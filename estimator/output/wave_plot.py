"""A series' panels in matplotlib, with a plot over time for each share or mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from client.errors import Refusal
from estimator.output.panels import Axis, Line, Panel
from estimator.output.plots import COLORS, INK, fitted, literal, new_figure

MOST_PLOTS = 60
_ACROSS = 3

Tracks = dict[str | None, list[Line]]
"""The estimates and the trend of each group."""


def wave_plot(panels: Sequence[Panel], times: Mapping[str, float]) -> Figure:
    """Each group's estimates and intervals, and its trend as a dashed line."""
    plots: dict[str, tuple[Panel, Tracks]] = {}
    for panel in (each for each in panels if each.kind in ("estimate", "trend")):
        for line in panel.lines:
            tracks = plots.setdefault(line.label, (panel, {}))[1]
            tracks.setdefault(line.row["group"], []).append(line)
    if len(plots) > MOST_PLOTS:
        raise Refusal(f"A plot holds up to {MOST_PLOTS} shares and means, not {len(plots):,}.")
    columns = min(len(plots), _ACROSS)
    rows = -(-len(plots) // columns)
    figure, grid = new_figure(2 + 3 * columns, 0.4 + 2.8 * rows, columns=columns, rows=[1] * rows)
    for axes, (label, (panel, tracks)) in zip(grid, plots.items(), strict=False):
        axes.set_title(fitted(label), loc="left", color=INK, size=10, weight="bold")
        _draw(axes, tracks, times)
        ticks = Axis.around([*np.clip(axes.get_ylim(), 0, 1), 0]).ticks if panel.percent else None
        if ticks:
            axes.set_yticks(ticks, list(map(panel.tick, ticks)))
            axes.set_ylim(ticks[0], ticks[-1])
    for unused in grid[len(plots) :]:
        unused.remove()
    if len(groups := next(iter(plots.values()))[1]) > 1:
        marks: Any = grid[0].containers
        names = [fitted(group or "everyone") for group in groups]
        figure.legend(marks, names, loc="outside lower center", ncols=4, frameon=False)
    return literal(figure)


def _draw(axes: Axes, tracks: Tracks, times: Mapping[str, float]) -> None:
    gap = np.diff(list(times.values())).min() if len(times) > 1 else 1
    for place, lines in enumerate(tracks.values()):
        color, shift = COLORS[place % len(COLORS)], gap * 0.2 * ((place + 0.5) / len(tracks) - 0.5)
        known = [line for line in lines if line.estimate is not None]
        dots = [line for line in known if line.row["kind"] == "estimate"]
        x = np.array([times[line.row["wave"]] for line in dots]) + shift
        figures = [(line.estimate, line.low, line.high) for line in dots]
        y, low, high = np.array(figures, np.float64).reshape(-1, 3).T
        axes.errorbar(x, y, np.abs([y - low, high - y]), fmt="o", color=color, lw=2)
        for trend in (line for line in known if line.row["kind"] == "trend"):
            axes.plot(x, y.mean() + trend.estimate * (x - x.mean()), "--", color=color, lw=1)
    crowded = len(times) * max(map(len, times)) > 30
    axes.set_xticks(list(times.values()), list(map(fitted, times)), rotation=90 if crowded else 0)
    axes.set_xlim(min(times.values()) - gap / 3, max(times.values()) + gap / 3)
    axes.grid(False, axis="x")
