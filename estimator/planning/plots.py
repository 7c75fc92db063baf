"""Pictures of a simulation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from client.question import SKIP
from estimator.output.plots import COLORS, INK, MUTED, literal, new_figure
from estimator.output.rows import Row

_ERROR = "Error (root mean square), in percentage points"
_POINTS = FuncFormatter(lambda share, _: f"{share * 100:.3g}")
_SMALLEST = 1e-7  # An error of zero has no place on a logarithmic axis.


def simulation_plot(grid: Sequence[Row], survey: Sequence[Row] = ()) -> Figure:
    """Error against privacy, and a map over both coins, from the rows of `simulate`.

    The shares among the rows of `simulate_survey` are drawn over the first panel.
    """
    figure, (left, right) = new_figure(11, 4.6, columns=2)
    shares = [row for row in survey if row["option"] not in ("mean", SKIP)]
    _error_against_privacy(left, grid, shares)
    _coin_map(figure, right, grid)
    title = f"Surveys of {grid[0]['n']:,} people, at a true share of {grid[0]['prevalence']:g}"
    figure.suptitle(title, x=0.01, ha="left", color=INK, size=12, weight="bold")
    return literal(figure)


def _points(rows: Sequence[Row]) -> tuple[list[float], list[float]]:
    return [row["epsilon"] for row in rows], [max(row["rmse"], _SMALLEST) for row in rows]


def _error_against_privacy(axes: Axes, grid: Sequence[Row], survey: Sequence[Row]) -> None:
    fairest = min((row["yes"] for row in grid), key=lambda yes: abs(yes - 0.5))
    line = sorted((row for row in grid if row["yes"] == fairest), key=lambda row: row["truth"])
    axes.plot(*_points(line), "o-", ms=4, color=COLORS[0], label=f"Second coin: yes = {fairest:g}")
    if others := [row for row in grid if row["yes"] != fairest]:
        axes.scatter(*_points(others), s=9, color=MUTED, alpha=0.4, lw=0, label="Other coins")
    if survey:
        label = "This survey's shares"
        axes.scatter(*_points(survey), marker="D", color=COLORS[1], zorder=3, label=label)
    axes.set_yscale("log")
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=_POINTS,
        minor_formatter=NullFormatter(),
    )
    axes.tick_params(which="minor", length=0)
    axes.set_xlim(left=0)
    axes.legend(frameon=False, fontsize=9)
    _label(axes, "Error against privacy", "Epsilon (lower is more private)", _ERROR)


def _coin_map(figure: Figure, axes: Axes, grid: Sequence[Row]) -> None:
    yeses, across = np.unique([row["yes"] for row in grid], return_inverse=True)
    truths, up = np.unique([row["truth"] for row in grid], return_inverse=True)
    epsilon, error = np.full((2, len(truths), len(yeses)), np.nan)
    epsilon[up, across], error[up, across] = _points(grid)
    norm = LogNorm(np.nanmin(error) / 1.05, np.nanmax(error) * 1.05)
    image = axes.imshow(error, cmap="YlGnBu", norm=norm, origin="lower", aspect="auto")
    bar = figure.colorbar(image, ticks=LogLocator(subs=(1, 2, 5)), format=_POINTS)
    bar.minorticks_off()
    bar.ax.tick_params(length=0, labelsize=9)
    bar.set_label(_ERROR, color=MUTED, size=9)
    if min(error.shape) > 1:
        lines = axes.contour(epsilon, [0.5, 1, 2, 3, 5], colors=COLORS[1], linewidths=1.2)
        axes.clabel(lines, fmt="ε = %g", fontsize=9)
    for axis, values in ((axes.xaxis, yeses), (axes.yaxis, truths)):
        places = range(0, len(values), -(-len(values) // 10))
        axis.set_ticks(places, [f"{values[place]:.3g}" for place in places])
    axes.grid(False)
    _label(axes, "Error over both coins", "Second coin: yes", "First coin: truth")


def _label(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set_title(title, loc="left", color=INK, size=10)
    axes.set_xlabel(across, color=MUTED, size=9)
    axes.set_ylabel(up, color=MUTED, size=9)
