"""Large frames of votes to measure with. Voters, prompts, sides, order and style are simulated.

The outcomes are Chatbot Arena's, from ``COUNTS``. Without that file they are simulated too.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

COUNTS = Path(__file__).resolve().parents[2] / "shared/data/chatbot_arena/counts_2024-08-14.csv"
N_VOTES, N_MODELS, N_VOTERS, N_PROMPTS = 1_670_250, 129, 100_000, 500_000
OUTCOMES = {"wins_a": "model_a", "wins_b": "model_b", "ties": "tie", "both_bad": "both_bad"}
TYPICAL_COUNTS = {"length": 1200.0, "headers": 0.6, "lists": 4.0, "bold": 2.5}


def source() -> str:
    """Where the outcomes in ``big_votes`` come from, to print beside a figure."""
    if COUNTS.exists():
        return "Chatbot Arena outcomes (LMSYS), with simulated voters, prompts and style"
    return "wholly simulated votes"


def big_votes(seed: int = 0) -> pd.DataFrame:
    """1,670,250 votes on 129 models, with ids drawn from 100,000 voters and 500,000 prompts."""
    counts = pd.read_csv(COUNTS) if COUNTS.exists() else simulated_counts(N_MODELS, N_VOTES, seed)
    return votes_from(counts, seed=seed)


def simulated_counts(n_models: int, n_votes: int, seed: int = 0) -> pd.DataFrame:
    """Outcomes by pair, for unevenly popular models with a spread of 100 points and 35% ties."""
    rng = np.random.default_rng(seed)
    a, b = np.triu_indices(n_models, 1)
    strength, popularity = rng.normal(0, 0.58, n_models), rng.lognormal(size=n_models)
    met = popularity[a] * popularity[b]
    battles = rng.multinomial(n_votes, met / met.sum())
    chance, tie = expit(strength[a] - strength[b]), np.full(len(a), 0.175)
    shares = np.column_stack([0.65 * chance, 0.65 * (1 - chance), tie, tie])
    names = np.array([f"simulated-model-{number}" for number in range(n_models)])
    counts = pd.DataFrame(rng.multinomial(battles, shares), columns=list(OUTCOMES))
    return counts.assign(model_a=names[a], model_b=names[b])


def votes_from(
    counts: pd.DataFrame, n_voters: int = N_VOTERS, n_prompts: int = N_PROMPTS, seed: int = 0
) -> pd.DataFrame:
    """A row per vote, shuffled, on random sides, with ordinary text columns for names and ids."""
    rng = np.random.default_rng(seed)
    sizes = counts[list(OUTCOMES)].to_numpy().ravel()
    pair, outcome = np.divmod(rng.permutation(np.repeat(np.arange(len(sizes)), sizes)), 4)
    codes, names = pd.factorize(pd.concat([counts["model_a"], counts["model_b"]]))
    side = rng.integers(2, size=len(pair))
    a, b = codes.reshape(2, -1)[side, pair], codes.reshape(2, -1)[1 - side, pair]
    outcome = np.where(outcome < 2, outcome ^ side, outcome)
    activity = rng.lognormal(size=n_voters)
    voter = np.repeat(np.arange(n_voters), rng.multinomial(len(pair), activity / activity.sum()))
    columns = {
        "model_a": names.take(a),
        "model_b": names.take(b),
        "winner": pd.Index(OUTCOMES.values()).take(outcome),
        "voter": _ids("voter", n_voters).take(rng.permutation(voter)),
        "prompt": _ids("prompt", n_prompts).take(rng.integers(n_prompts, size=len(pair))),
    }
    lean = np.array([0.1, -0.1, 0, 0])[outcome]  # winners write a little more
    for style, typical in TYPICAL_COUNTS.items():
        habit = typical * rng.lognormal(0, 0.3, len(names))
        for suffix, model, sign in (("a", a, 1), ("b", b, -1)):
            mean = habit[model] * np.exp(rng.normal(sign * lean, 0.6))
            columns[f"{style}_{suffix}"] = rng.poisson(mean)
    return pd.DataFrame(columns, copy=False)


def _ids(kind: str, number: int) -> pd.Index:
    return f"{kind}-" + pd.RangeIndex(number).astype("str")
