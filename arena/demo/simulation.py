"""Simulated voters for the demo. Their tastes are invented and say nothing of the models.

They are built to give each analysis something to find: experts who mind whether an answer is right,
a larger crowd that likes it long, and two people who only ever click A.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from ratings.internal import STYLES, style_counts

VOTERS, VOTES_EACH, ALWAYS_A = 90, 40, 2
FIRST_DAY = pd.Timestamp("2026-01-05", tz="UTC")


def simulated_votes(pool: Path) -> pd.DataFrame:
    """Votes on the pool's real responses."""
    rng = np.random.default_rng(0)
    pairs = _pairs(pool, rng)
    votes = pairs.iloc[rng.integers(len(pairs), size=VOTERS * VOTES_EACH)].reset_index(drop=True)
    votes = votes.join(_people(rng).loc[votes.index // VOTES_EACH].reset_index(drop=True))

    def lead(name: str) -> pd.Series:
        return votes[f"{name}_a"] - votes[f"{name}_b"]

    expert = votes["role"] == "expert"
    odds = lead("merit") + np.where(expert, 2.0, 0.6) * lead("right")
    odds += np.where(expert, -0.25, 0.5) * lead("size")
    decided = np.where(rng.random(len(votes)) < expit(odds.to_numpy()), "model_a", "model_b")
    undecided = rng.choice(["", "tie", "both_bad"], len(votes), p=[0.82, 0.1, 0.08])
    hasty = votes.index >= len(votes) - ALWAYS_A * VOTES_EACH
    shown = [f"{name}_{side}" for name in ("model", "correct", *STYLES) for side in "ab"]
    return votes[[*shown, "voter", "role", "age"]].assign(
        winner=np.where(hasty, "model_a", np.where(undecided == "", decided, undecided)),
        prompt=votes["prompt_id"],
        seconds=(np.where(hasty, 1, 20) * rng.lognormal(0, 0.4, len(votes))).round(1),
        time=FIRST_DAY + pd.to_timedelta(votes.index * 4, unit="min"),
    )


def _pairs(pool: Path, rng: np.random.Generator) -> pd.DataFrame:
    responses = pd.read_json(pool / "responses.jsonl", lines=True, dtype={"prompt_id": str})
    responses[list(STYLES)] = [style_counts(text) for text in responses["response"]]
    responses = responses.assign(
        right=responses["correct"].astype(float).fillna(0.5),
        correct=responses["correct"].astype("boolean"),
        size=np.log1p(responses["length"]),
        merit=0.7 * responses["model"].str.contains("360m") + rng.normal(0, 0.3, len(responses)),
    )
    pairs = responses.merge(responses, on="prompt_id", suffixes=("_a", "_b"))
    return pairs[pairs["model_a"] != pairs["model_b"]]


def _people(rng: np.random.Generator) -> pd.DataFrame:
    roles = pd.Series(rng.choice(["casual", "expert", ""], VOTERS, p=[0.66, 0.26, 0.08]))
    return pd.DataFrame(
        {
            "voter": [f"simulated-{number + 1}" for number in range(VOTERS)],
            "role": roles.mask(roles == ""),
            "age": rng.integers(18, 70, VOTERS),
        }
    )
