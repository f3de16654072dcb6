"""Do stored images slow the next pair, or grow the server? The images are made up.

Run ``python -m benchmarks.media [ROUNDS]``. The arenas are served side by side and take turns, a
vote each, so that whatever else the machine does falls on all alike.

There are 600 rounds, or 100 for the last pool. The images are 256 pixels square. In the last pool
they have 1,024, but for one model of five, whose 512 must be enlarged. Times are medians, from
sending a vote. The server keeps up to 32 MB of the files that it last sent.
"""

import asyncio
import html
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from arena import Arena
from benchmarks import load_arenas
from benchmarks.clients import Voter
from benchmarks.servers import Server
from benchmarks.studies import print_row

MODELS = [f"simulated-model-{n}" for n in range(5)]
SETTINGS = "[voting]\nclick_guard_seconds = 0\n[guards]\nvotes_per_minute = 100000\n"
VOTES_PER_VOTER = 40


def images(folder, number, sides):
    """Smooth colours with a grain, which compress about as photographs do."""
    rng, rows = np.random.default_rng(0), []
    grain = {side: rng.integers(12, size=(side, side, 3), dtype=np.uint8) for side in sides}
    for n in range(number):
        prompt, model = divmod(n, len(MODELS))
        coarse = Image.fromarray(rng.integers(240, size=(8, 8, 3), dtype=np.uint8))
        smooth = coarse.resize((side := sides[model], side), Image.Resampling.BILINEAR)
        Image.fromarray(np.asarray(smooth) + grain[side]).save(folder / f"{n}.jpg", quality=90)
        rows.append((f"Draw scene {prompt}.", MODELS[model], f"{n}.jpg"))
    table = folder / "responses.csv"
    pd.DataFrame(rows, columns=["prompt", "model", "response_file"]).to_csv(table, index=False)
    return table


class Arm:
    """A served arena, in which a vote is cast in one of ``every`` so many rounds."""

    def __init__(self, stack, name, responses, every=1):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "arena.toml").write_text(SETTINGS)
        with Arena(folder) as arena:
            arena.add_responses(responses(folder))
        self.server = stack.enter_context(Server("serve", folder))
        self.name, self.every, self.voter = name, every, None
        self.pairs, self.wholes, self.megabytes = [], [], []

    async def vote(self):
        if len(self.pairs) % VOTES_PER_VOTER == 0:
            if self.voter:
                self.voter.close()
            self.voter = Voter(self.server.url)
            await self.voter.arrive()
            await self.voter.deal()
        start = time.perf_counter()
        self.voter.token, stage, status = await self.voter.event("model_a", self.voter.token)
        self.pairs.append(time.perf_counter() - start)
        if "Vote saved" not in status:
            raise RuntimeError(f"not saved: {status}")
        for address in re.findall(r'src="(media.*?)"', stage):
            await self.voter.request(f"/{html.unescape(address)}")
        self.wholes.append(time.perf_counter() - start)
        about = Path(f"/proc/{self.server.process.pid}/status").read_text()
        self.megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", about)[1]) / 1024)


async def take_turns(arms, rounds):
    rng = np.random.default_rng(0)
    for number in range(rounds):
        for arm in rng.permutation(arms):
            if number % arm.every == 0:
                await arm.vote()


def main(rounds=600):
    with ExitStack() as stack:
        arms = [
            Arm(stack, "5,000 texts", lambda _: load_arenas.pool(MODELS, 1_000)),
            Arm(stack, "500 images", lambda folder: images(folder, 500, [256] * 5)),
            Arm(stack, "5,000 images", lambda folder: images(folder, 5_000, [256] * 5)),
            Arm(stack, "50 large", lambda folder: images(folder, 50, [1024] * 4 + [512]), 6),
        ]
        asyncio.run(take_turns(arms, rounds))
    print_row(
        ["Pool", "Next pair", "p95", "With both files", "p95", "Memory halfway", "At the end"]
    )
    for arm in arms:
        times = np.percentile([arm.pairs, arm.wholes], [50, 95], axis=1).T.ravel()
        memory = arm.megabytes[len(arm.megabytes) // 2], arm.megabytes[-1]
        cells = [f"{1000 * one:.1f} ms" for one in times] + [f"{one:.0f} MB" for one in memory]
        print_row([arm.name, *cells])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
