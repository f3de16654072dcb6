"""Time ``ratings`` beside evalica and arena-rank, then alone at other sizes.

Run ``python -m benchmarks.speed``, or name some parts: ``peers``, ``sizes``, ``growth``.

arena-rank pins its own NumPy, so ``peers`` needs a separate environment; ``ratings`` runs from the
clone. Each job runs once to warm up and is then timed, from the frame to the result, in one process
with its peer. Names and ids are ordinary text columns. The style features, and evalica's list of
winners, are made before the clock starts. arena-rank gives its closed-form intervals, or its
contextual model for style, with its reweighting of pairs off.

On large frames ``ratings`` encodes the voter and prompt columns, sums their products, and refits
resamples with controls in threads. That saves time only where a core is free, saves no processor
time and changes no result. So compare wall-clock times on an idle machine, and set
``OPENBLAS_NUM_THREADS=1``, lest threads wait on each other.
"""

import argparse
import os
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.big_votes import (
    N_MODELS,
    N_PROMPTS,
    N_VOTERS,
    N_VOTES,
    TYPICAL_COUNTS,
    big_votes,
    simulated_counts,
    source,
    votes_from,
)
from ratings import bradley_terry, elo, style_features

Job = Callable[[], object]
STYLES = list(TYPICAL_COUNTS)


def seconds(job: Job, repeats: int = 1) -> np.ndarray:
    """Wall-clock and processor time of the quickest run."""
    runs = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        job()
        runs.append((time.perf_counter() - wall, time.process_time() - processor))
    return np.array(min(runs))


def shown(times: np.ndarray) -> str:
    return f"{times[0]:.3g} s ({times[1]:.3g} s CPU)"


def megabytes(job: Job) -> float:
    """Peak allocation by Python and NumPy plus that by Arrow: an upper bound on their sum."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    tracemalloc.start()
    try:
        job()
        return (tracemalloc.get_traced_memory()[1] + pool.max_memory()) / 1e6
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


def with_style(votes: pd.DataFrame) -> pd.DataFrame:
    return votes.join(style_features(votes))


def our_jobs(votes: pd.DataFrame) -> dict[str, Job]:
    return {
        "ratings only": partial(bradley_terry, votes, n_resamples=0),
        "default intervals": partial(bradley_terry, votes),
        "four controls": partial(bradley_terry, votes, controls=STYLES),
        "Elo ratings only": partial(elo, votes, n_resamples=0),
    }


def peer_jobs(votes: pd.DataFrame) -> dict[str, tuple[str, Job]]:
    """Each from the same frame to its result; evalica's outcomes are translated beforehand."""
    import evalica
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    words = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y}
    winners = [words.get(word, evalica.Winner.Draw) for word in votes["winner"].tolist()]
    battles = votes["model_a"], votes["model_b"], winners
    n_models = pd.concat(battles[:2]).nunique()

    def arena_rank(model: BradleyTerry | ContextualBradleyTerry, read: Job) -> Job:
        start = dict(model.params)

        def job() -> object:  # one model throughout, or JAX would compile again on every run
            model.params, model.fitted = dict(start), False
            return np.asarray(model.compute_ratings_and_cis(read())["rating_upper"])

        return job

    plain = arena_rank(BradleyTerry(n_models), partial(PairDataset.from_pandas, votes))
    contextual = arena_rank(
        ContextualBradleyTerry(n_models, len(STYLES)),
        partial(ContextualPairDataset.from_pandas, votes, STYLES, reweighted=False),
    )
    return {
        "ratings only": ("evalica", partial(evalica.bradley_terry, *battles)),
        "default intervals": ("arena-rank", plain),
        "four controls": ("arena-rank", contextual),
        "Elo ratings only": ("evalica", partial(evalica.elo, *battles)),
    }


def peers(repeats: int) -> None:
    votes = with_style(big_votes())
    print(f"{votes['voter'].nunique():,} voters, {votes['prompt'].nunique():,} prompts")
    theirs = peer_jobs(votes)
    for name, job in our_jobs(votes).items():
        peer, rival = theirs[name]
        job(), rival()  # warm
        ours, other = seconds(job, repeats), seconds(rival, repeats)
        wall, processor = other / ours
        print(
            f"{name}: {shown(ours)}; {peer} {version(peer)}: {shown(other)}; "
            f"{wall:.1f} times as fast ({processor:.1f} by CPU)"
        )


def sizes(repeats: int) -> None:
    small = with_style(votes_from(simulated_counts(6, 1500), 30, 100))
    for controls in ([], STYLES[:1], STYLES):
        times = seconds(partial(bradley_terry, small, controls=controls), 1 + repeats)
        print(f"1,500 simulated votes, {len(controls)} controls: {shown(times)}")
    wide = votes_from(simulated_counts(1000, N_VOTES))
    print(f"1,000 simulated models: {shown(seconds(partial(bradley_terry, wide)))}")
    votes = with_style(big_votes())
    print(f"Elo with intervals: {shown(seconds(partial(elo, votes)))}")
    for name in ("ratings only", "default intervals", "four controls"):
        print(f"{name}: {megabytes(our_jobs(votes)[name]):.0f} MB above the input")


def growth(repeats: int) -> None:
    """From a tenth of the full size up to it, with voters and prompts growing in step."""
    small, large = (
        our_jobs(
            with_style(
                votes_from(
                    simulated_counts(N_MODELS, N_VOTES // part), N_VOTERS // part, N_PROMPTS // part
                )
            )
        )
        for part in (10, 1)
    )
    for name in small:
        before, after = seconds(small[name], 1 + repeats), seconds(large[name], 1 + repeats)
        wall, processor = after / before
        print(f"{name}, ten times the votes: {wall:.1f} times the time ({processor:.1f} by CPU)")


def main() -> None:
    parts = {"peers": peers, "sizes": sizes, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--repeats", type=int, default=2, help="timed runs; the quickest counts")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part named {min(unknown)!r}; choose from {', '.join(parts)}")
    print(f"{source()}; {os.cpu_count()} cores")
    for name in options.parts:
        parts[name](options.repeats)


if __name__ == "__main__":
    main()
