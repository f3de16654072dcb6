"""Online Elo ratings.

Undated votes are played last. Intervals combine the three bootstraps of Bradley-Terry, with the
spread that coin flips would give as their floor. Above 20,000 votes a formula replaces the replays,
and the ``shortcut`` setting is ``diffusion``. A pair that Elo puts clearly in the opposite order to
Bradley-Terry is left open, with a note.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import tanh

import numpy as np
import pandas as pd

from ratings._data.columns import (
    check_frame,
    column,
    judge_notes,
    pooled_notes,
    read_times,
    simulated_notes,
)
from ratings._data.design import collapse, components
from ratings._data.encode import Votes, encode, in_time_order
from ratings._data.options import check_inference, is_number
from ratings._elo.analytic_variance import diffusion_covariance
from ratings._elo.bootstrap import replay_covariance
from ratings._errors import RatingsError, invalid_option
from ratings._inference.clusters import clusterings
from ratings._inference.covariance import Covariance
from ratings._leaderboard import Estimate, Leaderboard, leaderboard
from ratings._likelihood.fit import pooled_fit
from ratings._note import Note
from ratings._scale import POINTS, Bools, Floats, Ints

MAX_VOTES = 50_000_000
MAX_K = 400
REPLAY_VOTES = 20_000  # beyond this, a formula stands in for the replays
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly between whole numbers


def elo(
    votes: pd.DataFrame,
    *,
    k: float = 4.0,
    cluster: str | Sequence[str] | None = "auto",
    joint: bool = True,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> Leaderboard:
    """Rate models one vote at a time from 1000 (Elo, 1978), by ``time`` or else in row order.

    ``k`` is the most points that one vote can move a rating. The other arguments are those of
    ``bradley_terry``, which is the better choice unless the models change over time. Intervals
    show the spread over resampled, reshuffled votes, and promise no coverage. The votes of a row
    with a ``count`` are spread evenly among the others of the same time.
    """
    check_frame(votes)
    inference = check_inference(votes, cluster, joint, confidence_level, n_resamples, rng)
    if not (is_number(k) and 0 < k <= MAX_K):
        raise invalid_option(
            "k", repr(k), f"k must be above 0 and at most {MAX_K}, such as 4, not {k!r}."
        )
    encoded, notes = encode(votes, clusters=inference.cluster if n_resamples else ())
    if (n_votes := int(encoded.count.sum())) > MAX_VOTES:
        raise RatingsError(
            f"Elo plays votes one at a time, up to {MAX_VOTES:,}, and there are {n_votes:,}. "
            "Use Bradley-Terry, which has no such limit.",
            code="too_many_votes",
            votes=n_votes,
            limit=MAX_VOTES,
        )
    encoded, undated = in_time_order(encoded, votes)
    order = "time" if "time" in votes.columns else "row"
    notes += [
        Note(
            f"Elo depends on the order of the votes (here, {order} order), and its intervals show "
            "only the spread over resampled, reshuffled votes. For models that do not change, "
            "use Bradley-Terry.",
            code="elo_depends_on_order",
            order=order,
        ),
        *undated,
    ]
    if encoded.count.max() > 1:
        notes.append(
            Note(
                "Counts have no order, so the votes of each row with a count were spread evenly "
                f"among the others{' of the same time' if order == 'time' else ''}.",
                code="elo_counted_rows",
            )
        )
    cells, step = collapse(encoded), float(k) / POINTS
    groups, cautions = clusterings(encoded)
    covariance, shortcut, replays = None, None, inference.n_resamples
    if replays and n_votes > REPLAY_VOTES:
        covariance, shortcut = diffusion_covariance(encoded, cells, step, groups), "diffusion"
    elif replays:
        covariance = replay_covariance(encoded, cells, step, groups, replays, inference.rng)
    settings = {
        "method": "elo",
        "k": float(k),
        "order": order,
        "shortcut": shortcut,
    }
    strength = elo_strengths(encoded, _playing_order(encoded, votes), step)
    unordered = _reversed_by_order(encoded, strength, covariance) if covariance else None
    if unordered is not None and unordered.any():
        cautions.append(
            Note(
                "The latest votes put some models in the opposite order to the votes as a whole, "
                "so those pairs are left open. Either the models changed or the votes are sorted.",
                code="elo_order_reversed",
            )
        )
    estimate = Estimate(strength, components(cells.design), covariance, unordered=unordered)
    notes = [*simulated_notes(votes), *notes, *pooled_notes(votes), *cautions]
    board = leaderboard(encoded, estimate, inference, settings, notes)
    return replace(board, _judged=judge_notes(votes))


def _reversed_by_order(votes: Votes, strength: Floats, covariance: Covariance) -> Bools:
    """Pairs that Elo tells apart, but the other way round from Bradley-Terry."""
    gap, pooled = strength[:, None] - strength, pooled_fit(votes).params
    clear = np.abs(gap) > 1.5 * covariance.gaps(len(strength)).se
    return np.asarray(clear & (gap * (pooled[:, None] - pooled) <= 1e-12))


def _playing_order(votes: Votes, frame: pd.DataFrame) -> Ints:
    """The row of each vote in turn, with counted rows interleaved. ``votes`` are in time order.

    Played in a run, a row's votes would erase all that came before them.
    """
    count, place = votes.count.astype(np.intp), np.arange(len(votes.a))
    if count.max() == 1:
        return place
    moment = np.zeros_like(place)
    if "time" in frame.columns:
        times = read_times(column(frame, "time")).iloc[votes.row]
        moment = pd.factorize(times, use_na_sentinel=False)[0]
    # Each vote gets a turn between its moment and the next. Single votes keep their order, and
    # counted rows start out of step, so that those at the end of the file do not all play last.
    sizes = np.bincount(moment)
    in_order = (place - (sizes.cumsum() - sizes)[moment] + 0.5) / sizes[moment]
    phase = np.where(count == 1, in_order, (0.5 + place * GOLDEN) % 1)
    rows = np.repeat(place, count)
    turn = np.arange(len(rows), dtype=np.float64)
    turn += (phase - (count.cumsum() - count))[rows]
    turn /= count[rows]
    turn += moment[rows]
    return rows[np.argsort(turn, kind="stable")]


def elo_strengths(votes: Votes, rows: Ints, step: float) -> Floats:
    """Elo strengths after playing one vote of each of ``rows``, in turn."""
    # Halved strengths, as the expected score is (1 + tanh(gap / 2)) / 2, which cannot overflow.
    halves, gain = [0.0] * len(votes.models), step / 4
    result = 2 * votes.score - 1
    for some in np.array_split(rows, 1 + len(rows) // 100_000):
        battles = votes.a[some].tolist(), votes.b[some].tolist(), result[some].tolist()
        for a, b, won in zip(*battles, strict=True):
            change = gain * (won - tanh(halves[a] - halves[b]))
            halves[a] += change
            halves[b] -= change
    return np.asarray(np.multiply(halves, 2))
