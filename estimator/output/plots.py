"""The look that all of twocoin's plots share, and the plot of estimates with their intervals.

Nothing here touches pyplot or global settings, so plots can be drawn from a server's threads.
"""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from client.errors import Refusal
from estimator.output.rows import Row, plain

INK, MUTED, GRID = "#1c2430", "#5b6675", "#e3e7ec"
# Okabe and Ito's palette, which stays distinct with the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FORMATS = ("png", "svg", "pdf")
MOST_ROWS = 300

_DODGING = ("dodging", "always_no")
_NAMING = ("question", "option", "group", "term", *_DODGING)


class _NotebookFigure(Figure):
    """Jupyter draws a plain `Figure` only once pyplot has made one."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def new_figure(
    width: float = 7, height: float = 4, *, columns: int = 1, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    """A figure of this size in inches, and its panels from left to right."""
    figure = _NotebookFigure((width, height), dpi=150, layout="constrained", facecolor="white")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(rows * columns)]
    for axes in panels:
        axes.set_prop_cycle(color=COLORS)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
        axes.tick_params(length=0, pad=6, labelsize=9, labelcolor=INK)
        axes.grid(color=GRID)
        axes.set_axisbelow(True)
    return figure, panels


def literal(figure: Figure) -> Figure:
    """Keep the figure's text as it was written: two dollar signs do not start mathematics."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def save(figure: Figure, path: str | Path) -> None:
    """Write the figure, in the format that the file's name says."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise Refusal(f"A plot's file name must end in .png, .svg or .pdf, not {'.' + form!r}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        literal(figure).savefig(path, format=form)


def interval_plot(
    rows: Sequence[Row],
    *,
    labels: Sequence[str] | None = None,
    value: str = "estimate",
    axis: str = "",
    percent: bool = True,
    reference: float | None = None,
) -> Figure:
    """A dot at each row's `value` on a line from its `low` to its `high`, if it has them.

    Rows are labelled by those of the `_NAMING` columns that tell them apart.
    `reference` draws a line at the value that means no effect.
    """
    if len(rows) > MOST_ROWS:
        raise Refusal(f"A plot holds up to {MOST_ROWS} rows, not {len(rows):,}.")
    figure, (axes,) = new_figure(7, 0.9 + 0.36 * len(rows))
    axes.use_sticky_edges = False
    for place, row in enumerate(rows):
        dot, low, high = (plain(row.get(key)) for key in (value, "low", "high"))
        if dot is not None and low is not None and high is not None:
            axes.barh(place, high - low, 0.2, low, color=COLORS[0], alpha=0.4)
        if dot is not None:
            axes.plot(dot, place, "o", color=COLORS[0], clip_on=False)
        form = ".1%" if percent else "," if isinstance(dot, int) else ".3g"
        figures = "no estimate" if dot is None else format(dot, form)
        axes.text(1.02, place, figures, transform=axes.get_yaxis_transform(), va="center", size=9)
    axes.set_yticks(range(len(rows)), [fitted(label) for label in labels or _labels(rows)])
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.grid(False, axis="y")
    axes.set_xlabel(axis, color=MUTED, size=9)
    if percent:
        axes.xaxis.set_major_formatter(lambda share, _: f"{round(share * 100, 9) + 0:g}%")
    if reference is not None:
        axes.axvline(reference, color=MUTED, lw=1, zorder=1)
    elif percent:
        axes.set_xlim(0, min(1, axes.get_xlim()[1]))
    return literal(figure)


def _labels(rows: Sequence[Row]) -> list[str]:
    def part(row: Row, key: str) -> str:
        if (value := row.get(key)) is None:
            return "everyone"
        return f"if {value * 100:g}% always say no" if key in _DODGING else str(value)

    telling = [key for key in _NAMING if len({part(row, key) for row in rows}) > 1]
    keys = telling or [key for key in _NAMING if rows and rows[0].get(key) is not None]
    return [" · ".join(part(row, key) for key in keys) for row in rows]


def fitted(label: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in label[:200])
    return textwrap.fill(printable, 36, max_lines=2, placeholder="…")
