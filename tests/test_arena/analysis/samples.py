"""Small sets of votes whose right ranking is plain."""

import numpy as np
import pandas as pd

from arena.analysis.source import VoteSource
from arena.config import Config


class InMemory(VoteSource):
    def __init__(self, votes, **settings):
        super().__init__(Config(**settings))
        self._votes = votes

    def version(self):
        return 0

    def _read(self):
        return self._votes


def records(*pairs):
    """Votes from (first model, second model, wins of the first, wins of the second)."""
    rows = [
        (a, b, winner)
        for a, b, won, lost in pairs
        for winner in ["model_a"] * won + ["model_b"] * lost
    ]
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner"])


def close_at_the_top(first="ash", second="birch", last="cedar"):
    """Two models that are nearly level, and a third far behind both."""
    return records((first, second, 52, 48), (first, last, 90, 10), (second, last, 90, 10))


def wordy_wins(n=1200):
    """Simulated: ash is better, but birch writes more and voters reward length."""
    rng = np.random.default_rng(0)
    length_a, length_b = rng.integers(50, 600, n), rng.integers(300, 1500, n)
    odds = 0.6 + 3 * (length_a - length_b) / (length_a + length_b)
    winner = np.where(rng.logistic(size=n) < odds, "model_a", "model_b")
    sides = {"model_a": "ash", "model_b": "birch", "winner": winner}
    return pd.DataFrame(sides | {"length_a": length_a, "length_b": length_b})


def surveyed():
    """Twelve voters give ten votes each, a day apiece. Agents prefer ash; the others, birch."""
    roles = ["agent"] * 5 + [None] * 5 + ["director"] * 2
    return pd.DataFrame(
        {
            "model_a": "ash",
            "model_b": "birch",
            "winner": {0: "tie", 1: "tie", 2: "both_bad"}.get(
                turn, "model_a" if role == "agent" else "model_b"
            ),
            "voter": f"v{voter}",
            "prompt": f"p{turn}",
            "time": f"2025-01-{turn + 1:02} 23:30",
            "role": role,
            "age": 20 + voter,
            "category": "code" if turn < 4 else "maths",
            "level": turn or None,
            "remark": f"said {voter} {turn}",
            "question_id": turn,
        }
        for voter, role in enumerate(roles)
        for turn in range(10)
    )
