"""A hundred live battles at once against a scripted model server, while others vote on a pool.

Run ``python -m benchmarks.live``. All voters are simulated.

They begin their battles over five seconds, and vote when those end. The server streams each answer,
1,400 characters of Markdown, in 19 seconds. Meanwhile ten others vote on a pool twice a second.
Clients, model server and arena share the machine. A crowd gets fewer, larger updates, which leaves
time for votes.
"""

import asyncio
import secrets
import tempfile
import time
from pathlib import Path

from arena import Arena
from benchmarks.clients import Voter, milliseconds
from benchmarks.servers import Server
from benchmarks.studies import print_row
from tests.fake_endpoint import FakeEndpoint, says
from tests.pools import pool

BATTLES, POOL_VOTERS = 100, 10
PAUSE = 0.25
ARRIVAL = 5
"""The battles begin evenly over this many seconds, and each takes nearly twenty."""


def answer(request: dict) -> list[str]:
    """75 chunks of Markdown, about 1,500 characters, with no paragraph that another has."""
    marks = [secrets.token_hex(2) for _ in range(25)]
    return [
        c
        for m in marks
        for c in (f"Some **{m}** words, ", "and a list:\n\n", f"- {m}\n- the next one\n\n")
    ]


async def vote_on_pool(url: str, done: asyncio.Event, offset: float) -> list[float]:
    voter, seconds = Voter(url), []
    await voter.arrive()
    await voter.deal()
    await asyncio.sleep(offset)
    while not done.is_set():
        seconds.append(await voter.vote())
        await asyncio.sleep(0.5)
    return seconds


async def battle(url: str, number: int) -> tuple[float, int]:
    await asyncio.sleep(ARRIVAL * number / BATTLES)
    voter = Voter(url)
    await voter.arrive()
    start = time.perf_counter()
    updates = await voter.chat(f"Question {number}?")
    seconds = time.perf_counter() - start
    await voter.vote("live_model_a")
    return seconds, updates


async def measure(url: str, endpoint: FakeEndpoint) -> None:
    await battle(url, 0)  # the first call loads the models' client
    print_row(["Battles at once", "Median battle", "Updates each", "Pool vote, median", "p95"])
    print_row(["---"] * 5)
    for count in (1, BATTLES):
        done = asyncio.Event()
        voting = asyncio.gather(*(vote_on_pool(url, done, n / 20) for n in range(POOL_VOTERS)))
        lengths, updates = zip(
            *await asyncio.gather(*(battle(url, n) for n in range(count))), strict=True
        )
        done.set()
        seconds = [one for some in await voting for one in some]
        assert endpoint.most_active == 2 * count, "the battles were not simultaneous"
        median = sorted(lengths)[count // 2]
        latency = [milliseconds(seconds, percentile) for percentile in (50, 95)]
        print_row([str(count), f"{median:.1f} s", str(sum(updates) // count), *latency])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, FakeEndpoint() as endpoint:
        config = '[voting]\nmode = "both"\nclick_guard_seconds = 0.001\n'
        for name in ("left-hand", "right-hand"):
            endpoint.script(name, says(answer, pause=PAUSE))
            config += f'[models.{name}]\nbase_url = "{endpoint.url}"\n'
        (Path(folder) / "arena.toml").write_text(config)
        with Arena(folder) as arena:
            arena.add_responses(pool(prompts=200))
        with Server("serve", folder) as server:
            asyncio.run(measure(server.url, endpoint))


if __name__ == "__main__":
    main()
