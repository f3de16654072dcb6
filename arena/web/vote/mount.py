"""Add voting to the host: identity, the welcome page, and Gradio at the root."""

import os
import warnings

import gradio as gr
from fastapi import FastAPI
from starlette.routing import Mount

from arena.folder import Folder
from arena.store.content import any_simulated
from arena.voting.modes import modes_on_offer
from arena.web.layout import masthead
from arena.web.middleware.operator_cookie import is_operator
from arena.web.middleware.rate_limits import RejectionLog
from arena.web.middleware.voter_cookie import VoterCookieMiddleware
from arena.web.vote import onboarding
from arena.web.vote.components import add_masthead
from arena.web.vote.gradio_internals import Events, Shortcut
from arena.web.vote.onboarding import Entrance
from arena.web.vote.pool import add_pool_page, pool_events

MOST_STREAMS = 500
MOST_SESSIONS = 300
"""Gradio keeps a copy of the page for each. Nothing of ours is in it, so any may be dropped."""

_HEAD = (
    "".join(f'<link rel="stylesheet" href="static/{n}.css">' for n in ("site", "text", "vote"))
    + '<script src="static/vote.js"></script>'
)


def add_voting(app: FastAPI, folder: Folder, tally: RejectionLog) -> None:
    rules = folder.config.guards
    app.add_middleware(Entrance, folder=folder)
    app.add_middleware(
        VoterCookieMiddleware, key=folder.db.signing_key, per_hour=rules.new_voters_per_hour
    )
    app.include_router(onboarding.router(folder))
    # Otherwise the queue summarises all past events with pandas after each one.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    warnings.filterwarnings("ignore", "SSR mode is not supported")  # it is off already
    site = _pages(folder)
    gr.mount_gradio_app(
        app,
        site,
        path="/",
        theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        head=_HEAD,
        show_error=False,  # an exception's text could name a model
        run_history=False,
        enable_monitoring=False,
        footer_links=[],
        ssr_mode=False,
        pwa=False,
        mcp_server=False,
    )
    mounted = app.routes[-1]
    assert isinstance(mounted, Mount)
    mounted.app = Events(Shortcut(mounted.app, pool_events(site)), site, rules, tally)


def _pages(folder: Folder) -> gr.Blocks:
    """The first mode is at the root, and the second, which is live, at ``/live``."""
    first, *others = modes_on_offer(folder)
    site = gr.Blocks(title=folder.config.title, analytics_enabled=False, fill_width=True)
    with site:
        _add_page(site, folder, first, "vote")
    for mode in others:
        with site.route("Live", "/live", show_in_navbar=False):
            _add_page(site, folder, mode, "live")
    site.max_threads = MOST_STREAMS  # the queue takes its number of places from this
    site.state_session_capacity = MOST_SESSIONS
    site.queue()
    return site


def _add_page(site: gr.Blocks, folder: Folder, mode: str, name: str) -> None:
    def top(request: gr.Request) -> str:
        results = folder.config.study.show_results or bool(
            request.request and is_operator(request.request)
        )
        return masthead(folder.config, name, simulated=any_simulated(folder.db), results=results)

    add_masthead(site, top, f"{name}_masthead")
    if mode == "pool":
        add_pool_page(site, folder)
    else:
        from arena.web.vote.live import add_live_page  # late: the models' client is slow to import

        add_live_page(site, folder)
