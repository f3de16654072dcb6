"""Ways to leave out work that a test does not look at."""

from functools import partial

import pytest
from sqlalchemy import Dialect, create_engine


class CompiledStatements(dict):
    """SQLAlchemy's cache, whose keys name the kind of database instead of one engine's dialect."""

    def get(self, key):
        return super().get(self._shared(key))

    def __setitem__(self, key, compiled):
        super().__setitem__(self._shared(key), compiled)

    @staticmethod
    def _shared(key):
        return tuple(part.name if isinstance(part, Dialect) else part for part in key)


COMPILED = CompiledStatements()


@pytest.fixture(scope="package", autouse=True)
def statements_compiled_once():
    """As in a server. Otherwise each of the thousands of opened files compiles them all again."""
    sharing = partial(create_engine, execution_options={"compiled_cache": COMPILED})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("arena.store.engine.sqlite.create_engine", sharing)
        yield


@pytest.fixture
def no_plots(monkeypatch):
    """A bundle without its plots, which take a second to draw."""
    monkeypatch.setattr("arena.render.report.plots.plot_files", lambda *_: {})


@pytest.fixture
def table_only(monkeypatch):
    """A report of the ranking and its methods: groups and the audit take most of the time."""
    monkeypatch.setattr("arena.analysis.report._or_reason", lambda _: "Left out of this test.")


@pytest.fixture
def short_history(monkeypatch):
    """Ratings over time at three points, as each point is a fit."""
    monkeypatch.setattr("arena.analysis.history.N_POINTS", 3)


@pytest.fixture
def no_voting_page(monkeypatch):
    """An arena's whole site, with every guard, but for Gradio's pages."""
    monkeypatch.setattr("arena.web.vote.pages._build_site", lambda _: None)
    monkeypatch.setattr("arena.web.vote.gradio_internals.mount", lambda *_, **__: None)
