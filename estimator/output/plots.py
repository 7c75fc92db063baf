"""Plots in matplotlib: the look that they share, and the drawing of a result's panels.

Nothing here touches pyplot or global settings, so plots can be drawn from a server's threads.
"""

import io
import textwrap
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from client.errors import Refusal
from estimator.output.panels import MOST_DRAWN, Panel

INK, MUTED, GRID = "#1c2430", "#5b6675", "#e3e7ec"
# Okabe and Ito's palette, which stays distinct with the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FORMATS = ("png", "svg", "pdf")


class _NotebookFigure(Figure):
    """Jupyter draws a plain `Figure` only once pyplot has made one."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def new_figure(
    width: float, height: float, *, columns: int = 1, rows: Sequence[float] = (1,)
) -> tuple[Figure, list[Axes]]:
    """A figure of this size in inches, and its axes in reading order. `rows` are their heights."""
    figure = _NotebookFigure((width, height), dpi=150, layout="constrained", facecolor="white")
    grid = list(figure.subplots(len(rows), columns, height_ratios=rows, squeeze=False).flat)
    for axes in grid:
        axes.set_prop_cycle(color=COLORS)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
        axes.tick_params(length=0, pad=6, labelsize=9, labelcolor=INK)
        axes.grid(color=GRID)
        axes.set_axisbelow(True)
    return figure, grid


def literal(figure: Figure) -> Figure:
    """Draw the figure's text as it was written: in any script, and never as mathematics."""
    for text in figure.findobj(Text):
        needed = filter(None, map(_family_with, sorted(set(text.get_text()) - {"\n"})))
        text.set(
            parse_math=False, fontfamily=list(dict.fromkeys([*text.get_fontfamily(), *needed]))
        )
    return figure


@lru_cache(maxsize=4096)
def _family_with(character: str) -> str | None:
    """An installed font for a character that the default font lacks, such as a Chinese one."""

    def has(path: str) -> bool:
        return Path(path).exists() and bool(
            font_manager.get_font(path).get_char_index(ord(character))
        )

    if has(font_manager.findfont(font_manager.FontProperties())):
        return None
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name)
    # A "Last Resort" font has a placeholder box for every character.
    return next((f.name for f in fonts if "Resort" not in f.name and has(f.fname)), None)


def save(figure: Figure, path: str | Path) -> None:
    """Write the figure, in the format that the file's name says."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise Refusal(f"A plot's file name must end in .png, .svg or .pdf, not {'.' + form!r}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(path, format=form)


def interval_plot(panels: Sequence[Panel]) -> Figure:
    """The panels, one under another. Those of tests have nothing to draw."""
    panels = [panel for panel in panels if panel.kind != "test"]
    sizes = [len(panel.lines) for panel in panels] or [1]
    if sum(sizes) > MOST_DRAWN:
        raise Refusal(f"A plot holds up to {MOST_DRAWN} rows, not {sum(sizes):,}.")
    figure, grid = new_figure(7, 0.2 + 0.7 * len(sizes) + 0.36 * sum(sizes), rows=sizes)
    labelled = len({line.label for panel in panels for line in panel.lines}) > 1
    for axes, panel in zip(grid, panels, strict=False):
        _draw(axes, panel, labelled)
    return literal(figure)


def _draw(axes: Axes, panel: Panel, labelled: bool) -> None:
    """A label that every line shares is left out, unless a line has no other name."""
    for place, line in enumerate(panel.lines):
        color, written = COLORS[line.color], "no estimate"
        if line.estimate is not None:
            written = panel.write(line.estimate)
            axes.plot(line.estimate, place, "o", color=color, clip_on=False)
            if line.low is not None and line.high is not None:
                axes.barh(place, line.high - line.low, 0.2, line.low, color=color, alpha=0.4)
        if line.pooled is not None:
            axes.plot(line.pooled, place, "o", color=INK, fillstyle="none", clip_on=False)
        axes.text(1.02, place, written, transform=axes.get_yaxis_transform(), va="center", size=9)
    names = [line.name if labelled else line.group or line.label for line in panel.lines]
    axes.set_yticks(range(len(names)), list(map(fitted, names)))
    axes.set_ylim(len(panel.lines) - 0.5, -0.5)
    axes.grid(False, axis="y")
    axes.set_xlabel(panel.axis_title, color=MUTED, size=9)
    ticks = panel.axis.ticks if panel.axis else ()
    axes.set_xticks(ticks, list(map(panel.tick, ticks)))
    if ticks:
        axes.set_xlim(ticks[0], ticks[-1])
        if ticks[0] < panel.reference <= ticks[-1]:
            axes.axvline(panel.reference, color=MUTED, lw=1, zorder=1)


def fitted(label: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in label[:200])
    return textwrap.fill(printable, 36, max_lines=2, placeholder="…")
