import asyncio

import pytest

from arena.config.endpoints import Calls, Model
from arena.domain import Reply
from arena.llm import failures
from arena.llm.client import ChatClient
from tests.fake_endpoint import FakeEndpoint

HELLO = [{"role": "user", "content": "Say hello"}]


@pytest.fixture
def server():
    with FakeEndpoint() as running:
        yield running


@pytest.fixture
def ask(server, monkeypatch):
    """The last of ``times`` replies from a model that behaves so and has these settings."""
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)

    def asking(*behaviours, calls=None, times=1, unattended=False, **settings):
        server.script("m", *behaviours)
        client, model = (
            ChatClient(Calls(**calls or {}), unattended=unattended),
            Model(**{"base_url": server.url} | settings),
        )

        async def converse():
            for _ in range(times):
                await client.ask("m", model, HELLO, reply := Reply())
            await client.aclose()
            return reply

        return asyncio.run(converse())

    return asking
