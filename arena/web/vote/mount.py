"""Add voting to the site: the voter's cookie, onboarding, and Gradio's pages at the root."""

import gradio as gr
from fastapi import FastAPI

from arena.folder import Folder
from arena.services import Services
from arena.store.content import any_simulated
from arena.web.layout import masthead
from arena.web.middleware.operator_cookie import is_operator
from arena.web.middleware.voter_cookie import VoterCookieMiddleware
from arena.web.vote import gradio_internals, onboarding
from arena.web.vote.pages import LivePage, VotePage, add_masthead
from arena.web.voter_pages import VoterPages

_HEAD = "".join(
    [f'<link rel="stylesheet" href="static/{name}.css">' for name in ("site", "text", "vote")]
    + [f'<script src="static/{name}.js"></script>' for name in ("vote", "gradio_internals")]
)


def add_voting(app: FastAPI, services: Services, pages: VoterPages) -> None:
    key, limits = services.folder.db.signing_key, services.limits
    app.add_middleware(onboarding.OnboardingMiddleware, services=services, pages=pages)
    app.add_middleware(VoterCookieMiddleware, key=key, new_voters=limits.new_voters)
    app.include_router(onboarding.router(services, pages))
    site, pool_events = _build_site(services)
    gradio_internals.mount(
        app,
        site,
        limits.requests,
        direct=pool_events,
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


def _build_site(services: Services) -> tuple[gr.Blocks, list[str]]:
    """Gradio's pages, and the pool's events. With both modes, the live page is at ``/live``."""
    folder, config, pool_events = services.folder, services.folder.config, []
    with gr.Blocks(title=config.title, analytics_enabled=False, fill_width=True) as site:
        _add_masthead(site, folder, "vote")
        if services.pool:
            pool_events = VotePage(site, services.pool, config).api_names
        elif services.live:
            LivePage(site, services.live, config)
    if services.pool and services.live:
        with site.route("Live", "/live", show_in_navbar=False):
            _add_masthead(site, folder, "live")
            LivePage(site, services.live, config)
    return site, pool_events


def _add_masthead(site: gr.Blocks, folder: Folder, page: str) -> None:
    def top(request: gr.Request) -> str:
        results = folder.config.study.show_results or bool(
            request.request and is_operator(request.request)
        )
        return masthead(folder.config, page, simulated=any_simulated(folder.db), results=results)

    add_masthead(site, top, f"{page}_masthead")
