"""A series as a plot: a panel for each share or mean, with time running from left to right."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from client.errors import Refusal
from estimator.output.plots import COLORS, INK, fitted, literal, new_figure
from estimator.output.rows import Row

MOST_PANELS = 60
_ACROSS = 3

Tracks = dict[str, list[Row]]


def wave_plot(rows: Sequence[Row], times: Mapping[str, float]) -> Figure:
    """Each group's estimates and intervals, and its trend as a dashed line."""
    panels: dict[tuple[str, str], Tracks] = {}
    for row in rows:
        if row["kind"] != "difference":
            name = row["group"] or ""
            tracks = panels.setdefault((row["question"], row["option"]), {})
            tracks.setdefault(name, []).append(row)
    if len(panels) > MOST_PANELS:
        raise Refusal(f"A plot holds up to {MOST_PANELS} shares and means, not {len(panels):,}.")
    columns = min(len(panels), _ACROSS)
    lines = -(-len(panels) // columns)
    figure, grid = new_figure(2 + 3 * columns, 0.4 + 2.8 * lines, columns=columns, rows=lines)
    for axes, ((question, option), tracks) in zip(grid, panels.items(), strict=False):
        title = " · ".join(filter(None, [question, option]))
        axes.set_title(fitted(title), loc="left", color=INK, size=10, weight="bold")
        _draw(axes, tracks, times)
        if option != "mean":
            axes.set_ylim(0, min(1, axes.get_ylim()[1]))
            axes.yaxis.set_major_formatter(lambda share, _: f"{round(share * 100, 9):g}%")
    for unused in grid[len(panels) :]:
        unused.remove()
    if len(names := list(next(iter(panels.values())))) > 1:
        marks: Any = grid[0].containers
        figure.legend(
            marks, list(map(fitted, names)), loc="outside lower center", ncols=4, frameon=False
        )
    return literal(figure)


def _draw(axes: Axes, tracks: Tracks, times: Mapping[str, float]) -> None:
    gap = np.diff(list(times.values())).min() if len(times) > 1 else 1
    for place, rows in enumerate(tracks.values()):
        color, shift = COLORS[place % len(COLORS)], gap * 0.2 * ((place + 0.5) / len(tracks) - 0.5)
        known = [row for row in rows if row["kind"] == "estimate" and row["estimate"] is not None]
        x = np.array([times[row["wave"]] for row in known]) + shift
        y, low, high = (
            np.array([row[key] for row in known], np.float64) for key in ("estimate", "low", "high")
        )
        axes.errorbar(x, y, np.abs([y - low, high - y]), fmt="o", color=color, lw=2)
        for slope in (row["estimate"] for row in rows if row["kind"] == "trend"):
            if slope is not None:
                axes.plot(x, y.mean() + slope * (x - x.mean()), "--", color=color, lw=1)
    crowded = len(times) * max(map(len, times)) > 30
    axes.set_xticks(list(times.values()), list(map(fitted, times)), rotation=90 if crowded else 0)
    axes.set_xlim(min(times.values()) - gap / 3, max(times.values()) + gap / 3)
    axes.grid(False, axis="x")
