import io

import pytest

from client import Coins, Refusal
from estimator import Result, estimate
from estimator.output.plots import save

AWKWARD = ["$\\frac{$", "<b>&", "名前", "line\nbreak\x00"]


@pytest.fixture
def result():
    return estimate([1, 0] * 4, Coins(), by=AWKWARD * 2)


def test_users_text_is_drawn_as_written_and_never_as_mathematics(result, tmp_path):
    figure = result.with_rows(result.rows, plotting={"axis": "From $5 to $^"}).plot()
    assert any("$\\frac{$" in label.get_text() for label in figure.axes[0].get_yticklabels())
    save(figure, tmp_path / "plot.PNG")
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")
    save(figure, tmp_path / "plot.svg")
    assert b"<b>" not in (tmp_path / "plot.svg").read_bytes()


@pytest.mark.filterwarnings("error")
def test_a_character_that_the_default_font_lacks_comes_from_another_font():
    """Matplotlib's own STIX font has this one, so no system font is needed."""
    figure = estimate([1, 0] * 4, Coins(), by=["の", "a"] * 4).plot()
    figure.savefig(io.BytesIO())
    families = figure.axes[0].get_yticklabels()[-1].get_fontfamily()
    assert len(families) == 2
    assert "Resort" not in families[1]


def test_bars_span_the_intervals_and_a_row_without_figures_is_kept():
    rows = [{"group": "a", "estimate": 0.3, "low": 0.2, "high": 0.5}]
    rows += [{"group": "b", "estimate": None, "low": 0, "high": 1}]
    [axes] = Result().with_rows(rows).plot().axes
    [bar] = axes.patches
    assert (bar.get_x(), bar.get_width()) == pytest.approx((0.2, 0.3))
    assert [text.get_text() for text in axes.texts] == ["30.0%", "no estimate"]


def test_an_unknown_format_and_too_many_rows_are_refused(result, tmp_path):
    with pytest.raises(Refusal, match=r"\.png, \.svg or \.pdf"):
        save(result.plot(), tmp_path / "plot.bmp")
    with pytest.raises(Refusal, match="up to 300 rows"):
        result.with_rows(result.rows * 100).plot()
