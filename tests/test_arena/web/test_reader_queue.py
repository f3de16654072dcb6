"""One reader who asks for everything at once holds up nobody else."""

import asyncio
from threading import Event

import httpx
import pytest
from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI

from arena.analysis.arena_votes import ArenaVotes
from arena.background import cache
from arena.background.results import BackgroundFitter, Results
from arena.web.app import health_router
from arena.web.results import reader_queue
from arena.web.results.routes import results_router
from tests.imports import import_votes

from ..analysis.samples import records

PAGES = ("leaderboard", "leaderboard.csv", "groups", "audit", "heat-maps")


@pytest.fixture
def results(folder, monkeypatch):
    monkeypatch.setattr(BackgroundFitter, "_work", lambda _: None)
    import_votes(folder.db, records(("ant", "bee", 20, 10)))
    return Results(ArenaVotes(folder))


def visitor(app, address):
    transport = httpx.ASGITransport(app, client=(address, 1))
    return httpx.AsyncClient(transport=transport, base_url="http://arena")


def test_55_requests_take_one_thread_and_are_told_to_wait(folder, results, monkeypatch):
    app, begun, finish = FastAPI(), Event(), Event()
    app.include_router(health_router(folder))
    app.include_router(results_router(results))
    greedy, other = visitor(app, "192.0.2.1"), visitor(app, "192.0.2.2")
    rank_votes = cache.rank_votes

    def slowly(*arguments):
        begun.set()
        finish.wait(120)
        return rank_votes(*arguments)

    async def story():
        for page in ("leaderboard", "audit"):
            assert (await other.get(f"/{page}")).status_code == 200
        assert not results.now().busy
        monkeypatch.setattr(cache, "rank_votes", slowly)
        first = asyncio.create_task(greedy.get("/leaderboard?method=elo"))
        await asyncio.to_thread(begun.wait, 120)
        with monkeypatch.context() as patient:
            patient.setattr(reader_queue, "WAIT_SECONDS", 0.2)
            addresses = [f"/{PAGES[n % 5]}?min.seconds={n}" for n in range(54)]
            refused = await asyncio.gather(*map(greedy.get, addresses))
        for one in refused:
            is_page = ".csv" not in one.url.path
            assert (one.status_code, "refresh" in one.headers) == (503, is_page)
            assert ("reload by itself" if is_page else "Try again in a few seconds") in one.text
        assert current_default_thread_limiter().borrowed_tokens == 0
        assert results.now().busy  # so any further fit is the other process's
        for who, page in ((other, "health"), (other, "audit"), (other, "leaderboard.json")):
            assert (await who.get(f"/{page}")).status_code == 200
        assert "30 votes" in (await greedy.get("/leaderboard")).text
        assert not first.done()
        finish.set()
        assert (await first).status_code == 200

    monkeypatch.setattr("arena.background.results.CROWD_SECONDS", 3600)
    try:
        asyncio.run(story())
    finally:
        finish.set()
