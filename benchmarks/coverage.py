"""How often intervals and rank ranges hold the truth: python -m benchmarks.coverage --help

Each row is a design for ``ratings.simulate``, with uneven voter activity. Spread and tastes (sd)
are in points, and the tastes are assumed, not measured. "Single" resamples single votes
(``cluster=None``), on every fifth study. The width ratio is the mean width of the default intervals
over that of single-vote ones. Ranks hold if every rank range holds at once. "Found" is the share of
true differences between pairs that the board declares, with step-down, and also with Tukey's one
threshold on the same gaps. Single votes find more because they overstate what is known.

With ``--llmfao``, that file's 13 prompts are split at random into halves. A model disagrees if its
two ratings differ by more than the root sum of squares of their margins, as 5% should.
"""

import argparse
from concurrent.futures import Executor
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.studies import print_row, run, workers
from ratings import Leaderboard, bradley_terry, simulate

OPTIONS = ("models", "spread", "n_voters", "n_prompts", "n_votes", "voter_sd", "prompt_sd")
GRID = (
    (6, 130, 30, 100, 1500, 0, 0),
    (6, 130, 30, 100, 1500, 70, 140),
    (6, 130, 30, 30, 1500, 70, 140),
    (6, 130, 8, 50, 600, 87, 140),
    (6, 130, 200, 20, 3000, 52, 174),
)
EQUAL, TINY = (6, 0, 30, 100, 1500, 70, 140), (4, 130, 8, 20, 80, 70, 140)
ROWS = (*((row, 0.0) for row in (*GRID, EQUAL, TINY)), *((row, 0.3) for row in GRID))
SINGLE_EVERY = 5  # one study in so many is also ranked by resampling single votes
COLUMNS = (
    *("Models", "Spread", "Voters", "Prompts", "Votes", "Voter sd", "Prompt sd", "Ties"),
    *("Covered", "Covered, single", "Width ratio", "Ranks hold", "Ranks hold, single"),
    *("Any separated", "Any separated, single", "Found", "Found, one threshold", "Found, single"),
)


def study(options: dict[str, Any], n_resamples: int, seed: int) -> dict[str, float]:
    """One simulated study, ranked by default and perhaps also as if votes were independent."""
    rng = np.random.default_rng(seed)
    votes = simulate(**options, rng=rng)
    truth = votes.attrs.pop("truth")
    board = bradley_terry(votes, n_resamples=n_resamples, rng=rng)
    figures = {**judged(board, truth), "tukey": found_by_tukey(board, truth)}
    if seed % SINGLE_EVERY == 0:
        single = bradley_terry(votes, cluster=None, n_resamples=n_resamples, rng=rng)
        figures |= {f"single_{name}": value for name, value in judged(single, truth).items()}
        figures["paired_width"] = figures["width"]
    return figures


def judged(board: Leaderboard, truth: dict[str, float]) -> dict[str, float]:
    table = board.table
    true = np.array([truth[model] for model in table.index])
    names = ("low", "high", "rank_best", "rank_worst")
    low, high, best, worst = (table[name].to_numpy() for name in names)
    better = true[:, None] - true > 1e-6
    # Equal models may take any of the ranks that they share, so a range must span them all.
    ranks_hold = (best <= 1 + better.sum(axis=0)) & (worst >= len(true) - better.sum(axis=1))
    apart = np.array([[m not in close for m in table.index] for close in table["overlaps"]])
    return {
        "covered": np.mean((low <= true) & (true <= high)),
        "width": np.mean(high - low),
        "ranks": ranks_hold.all(),
        "separated": best.max() > 1,
        "found": (np.triu(apart, 1) & better).sum() / better.sum() if better.any() else np.nan,
    }


def found_by_tukey(board: Leaderboard, truth: dict[str, float]) -> float:
    """The share of true differences found with no step-down, by Tukey's one threshold."""
    pairs = combinations(sorted(board.table.index, key=lambda model: -truth[model]), 2)
    gaps = [board.gap(a, b) for a, b in pairs if truth[a] - truth[b] > 1e-6]
    found = [gap.gap > 0 and gap.p_value < tukey_level(len(truth)) for gap in gaps]
    return float(np.mean(found)) if found else np.nan


@cache
def tukey_level(n_models: int) -> float:
    return float(2 * stats.norm.sf(stats.studentized_range.ppf(0.95, n_models, np.inf) / 2**0.5))


def halves(votes: pd.DataFrame, n_resamples: int, seed: int) -> dict[str, float]:
    """The share of models whose ratings differ beyond their margins on halves of the prompts."""
    prompts = np.random.default_rng(seed).permutation(votes["prompt"].unique())
    first = votes["prompt"].isin(prompts[: len(prompts) // 2])
    shares = {}
    for name, cluster in (("voter and prompt", "auto"), ("voter", "voter"), ("single", None)):
        one, other = (
            bradley_terry(half, cluster=cluster, n_resamples=n_resamples, rng=seed).table
            for half in (votes[first], votes[~first])
        )
        gap = (one["rating"] - other["rating"]).dropna()
        margin = (
            (one["high"] - one["rating"]) ** 2 + (other["high"] - other["rating"]) ** 2
        ) ** 0.5
        shares[name] = float(((gap - gap.mean()).abs() > margin[gap.index]).mean())
    return shares


def print_grid(pool: Executor, n_studies: int, n_resamples: int) -> None:
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for row, ties in ROWS:
        options = dict(zip(OPTIONS, row, strict=True), tie_rate=ties)
        mean = run(pool, partial(study, options, n_resamples), n_studies).mean()
        shown = mean.map(lambda share: "" if np.isnan(share) else f"{share:.1%}")
        shown["width"] = f"{mean['paired_width'] / mean['single_width']:.2f}"
        order = ["covered", "single_covered", "width", "ranks", "single_ranks"]
        order += ["separated", "single_separated", "found", "tukey", "single_found"]
        print_row([*row, f"{ties:.0%}", *shown[order]])


def print_halves(pool: Executor, path: Path, n_splits: int, n_resamples: int) -> None:
    votes = pd.read_csv(path, usecols=["left", "right", "winner", "worker", "prompt"])
    sides = {"left": "model_a", "right": "model_b"}
    votes = votes.rename(columns={**sides, "worker": "voter"}).replace({"winner": sides})
    print_row(["Resampled by", "Models that disagree"])
    print_row(["---"] * 2)
    for name, share in run(pool, partial(halves, votes, n_resamples), n_splits).mean().items():
        print_row([name, f"{share:.1%}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000, help="for each row; 0 skips the grid")
    parser.add_argument("--resamples", type=int, default=1000, help="in each bootstrap")
    parser.add_argument("--workers", type=int, help="processes (default: one for each core)")
    parser.add_argument(
        "--llmfao", type=Path, help="the crowd's votes from dustalov/llmfao, as CSV"
    )
    parser.add_argument("--splits", type=int, default=100, help="of llmfao's prompts into halves")
    args = parser.parse_args()
    if args.llmfao and not args.llmfao.is_file():
        parser.error(f"{args.llmfao} is not a file")
    with workers(args.workers) as pool:
        if args.studies:
            print_grid(pool, args.studies, args.resamples)
        if args.llmfao:
            print_halves(pool, args.llmfao, args.splits, args.resamples)


if __name__ == "__main__":
    main()
