import subprocess
import sys
from html import escape

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import ratings

NAMES = {r"$\nonsense{$": 1100, "_<script>": 1000, "plain": 900}
QUICK = {"n_resamples": 50}
PLOTTED = {
    "bradley_terry": lambda votes: ratings.bradley_terry(votes, **QUICK),
    "elo": lambda votes: ratings.elo(votes, **QUICK),
    "groups": lambda votes: ratings.compare_groups(votes, "group", **QUICK),
    "camps": lambda votes: ratings.find_camps(votes, n_camps=2, **QUICK),
    "history": lambda votes: ratings.history(votes, n_points=3, **QUICK),
}
OTHERS = {
    "search": lambda votes: ratings.find_groups(votes, "group", **QUICK),
    "profile": lambda votes: ratings.find_groups(votes, "group", model="_<script>"),
    "audit": lambda votes: ratings.audit(votes, **QUICK),
    "agreement": ratings.agreement,
    "verdict": ratings.verdict,
    "plan": lambda _: ratings.plan(models=3),
}


@pytest.fixture(scope="module")
def votes():
    groups = {r"$\bad{$": (0.5, {}), "<script>": (0.5, {"plain": 300})}
    return ratings.simulate(NAMES, n_votes=400, groups=groups).assign(llm_judge="big")


def texts(ax):
    return [text.get_text() for text in ax.figure.findobj(Text)]


@pytest.mark.parametrize("make", PLOTTED.values(), ids=PLOTTED)
def test_a_figure_keeps_names_as_text_and_says_who_voted(make, votes):
    before = dict.copy(mpl.rcParams)
    ax = make(votes).plot()
    assert ax._repr_png_().startswith(b"\x89PNG")
    assert set(NAMES) <= set(texts(ax))
    assert "Simulated" in ax.get_title()
    assert "LLM-judged, with votes by big" in ax.get_title()
    assert dict.copy(mpl.rcParams) == before


def test_a_board_is_drawn_on_the_axes_given(votes):
    board, ax = PLOTTED["bradley_terry"](votes.iloc[:, :3]), Figure().subplots()
    assert board.plot(ax) is ax
    assert ax.get_title() == ""
    assert list(ax.lines[0].get_xdata()) == board.table["rating"].tolist()
    bars = [bar[:, 0].tolist() for bar in ax.collections[0].get_segments()]
    assert bars == board.table[["low", "high"]].to_numpy().tolist()
    with pytest.raises(ratings.RatingsError, match="Axes"):
        board.plot(Figure())


def test_models_that_never_met_are_drawn_apart(votes):
    both = pd.concat([votes, ratings.simulate(2, n_votes=50)])
    ax = ratings.bradley_terry(both, n_resamples=0).plot()
    assert list(ax.get_yticks()) == [1, 2, 3, 5, 6]
    assert "Separate ranking 2 of 2" in texts(ax)


def test_a_history_draws_the_leaders_or_the_models_asked_for():
    found = ratings.history(ratings.simulate(9), n_points=3, n_resamples=0)
    leaders, chosen = (found.plot(models=models).get_legend().texts for models in ((), "m9"))
    assert [text.get_text() for text in leaders] == list(found.board.table.index[:6])
    assert [text.get_text() for text in chosen] == ["m9"]


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    check = (
        "import sys, ratings.internal; print('matplotlib' in sys.modules); "
        "ratings.bradley_terry(ratings.simulate(), n_resamples=0).plot(); "
        "print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", check]).split() == [b"False"] * 2


@pytest.mark.parametrize("make", (PLOTTED | OTHERS).values(), ids=PLOTTED | OTHERS)
def test_a_notebook_gets_the_conclusion_first_and_names_as_text(make, votes):
    result = make(votes)
    html = result._repr_html_()
    first = result.sentence if isinstance(result, ratings.Verdict) else result.conclusion
    assert html.split("</p>")[0].endswith(f"<strong>{escape(first, quote=False)}</strong>")
    assert "mathjax_ignore" in html
    assert "<script>" not in html
