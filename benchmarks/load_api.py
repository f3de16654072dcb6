"""Votes flat out through the page and through the API, in short turns. Any error ends the run."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from benchmarks.clients import Connection, Voter
from benchmarks.load_arenas import response
from benchmarks.load_crowd import VOTERS

TURNS = 4

Cast = Callable[[], Awaitable[object]]
"""Casts one voter's next vote."""


@dataclass
class Arm:
    name: str
    voters: Sequence[Cast]
    untimed: int = 0
    votes: int = 0
    seconds: float = 0
    processor_seconds: float = 0

    @property
    def rate(self) -> float:
        return self.votes / self.seconds

    async def warm_up(self) -> None:
        self.untimed = len(await asyncio.gather(*(cast() for cast in self.voters)))

    async def vote_for(self, seconds: float, spent: Callable[[], float]) -> None:
        began, used = time.perf_counter(), spent()

        async def keep_voting(cast: Cast) -> None:
            while time.perf_counter() < began + seconds:
                await cast()
                self.votes += 1

        await asyncio.gather(*map(keep_voting, self.voters))
        self.seconds += time.perf_counter() - began
        self.processor_seconds += spent() - used


async def _on_the_page(url: str) -> Cast:
    voter = Voter(url)
    await voter.arrive()
    await voter.deal()
    return voter.vote


def _recording(client: Connection, voter: str, texts: Sequence[str]) -> Cast:
    """With ``texts``, each vote brings a prompt and two responses that the arena has never seen."""
    numbers = count()

    def cast() -> Awaitable[object]:
        id_ = f"{voter}-{(number := next(numbers))}"
        a, b = (f"simulated-model-{n % 8}" for n in (number, number + 1 + number % 7))
        vote = {"id": id_, "voter": voter, "model_a": a, "model_b": b, "winner": "model_a"}
        if texts:
            vote["prompt"] = f"How would you do task {id_}?"
            vote["response_a"], vote["response_b"] = (f"{text} {id_}" for text in texts)
        return client.request("/api/v1/votes", vote)

    return cast


async def _on_dealt_pairs(client: Connection, voter: str) -> Cast:
    screen = json.loads(await client.request("/api/v1/pairs", {"voter": voter}))

    async def cast() -> None:
        address = f"/api/v1/pairs/{screen['pair']['token']}/vote"
        screen.update(json.loads(await client.request(address, {"voter": voter, "winner": "tie"})))

    return cast


async def take_turns(url: str, token: str, seconds: float, spent: Callable[[], float]) -> list[Arm]:
    """Each arm votes for ``seconds`` in all. ``spent`` gives the server's processor time."""
    rng, clients = (
        np.random.default_rng(0),
        list(enumerate(Connection(url, token) for _ in range(VOTERS))),
    )
    texts = response(rng), response(rng)
    arms = [
        Arm("page", [await _on_the_page(url) for _ in range(VOTERS)]),
        Arm("API, a vote alone", [_recording(one, f"bare-{n}", ()) for n, one in clients]),
        Arm("API, with new texts", [_recording(one, f"full-{n}", texts) for n, one in clients]),
        Arm(
            "API, on a dealt pair", [await _on_dealt_pairs(one, f"dealt-{n}") for n, one in clients]
        ),
    ]
    for arm in arms:
        await arm.warm_up()
    for turn in range(TURNS):
        for arm in reversed(arms) if turn % 2 else arms:
            await arm.vote_for(seconds / TURNS, spent)
    return arms
