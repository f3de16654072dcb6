"""Adaptive pair selection: which pairs to show next, so that votes are most informative.

The votes are fitted as if independent, under a weak normal prior (sd 520 points). Controls and
weights are not used: they would change where votes are best spent, but not what is fair to
conclude. For a ranking, an open gap counts up to three times as much as a settled one. The goal
``best`` draws as for a ranking while any model has fewer than 20 votes.
"""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from scipy.special import expit

from ratings._data.columns import check_frame
from ratings._data.encode import MAX_MODELS, Votes, encode_rows
from ratings._errors import RatingsError, invalid_option
from ratings._inference.covariance import MIN_MODEL_VOTES, gap_variances
from ratings._scale import Floats
from ratings._text import counted

UNIFORM_SHARE = 0.1  # of the probability goes to all pairs alike, so that each keeps some chance
PRIOR_SD = 3.0  # in log-odds; gives new, unbeaten and unconnected models a wide, finite error
GAIN_EXPONENT = 4  # higher follows the gain more closely, but suffers more from stale votes
BASE_WEIGHT = 0.5  # a gap's weight in the gain is BASE_WEIGHT + exp(-z² / RANKING_DECAY)
RANKING_DECAY = 8.0
BEST_DECAY = 4.0  # for the goal "best", a rival's weight is exp(-z² / BEST_DECAY)


def suggest_pairs(
    votes: pd.DataFrame, *, models: Iterable[Hashable] | None = None, goal: str = "ranking"
) -> pd.DataFrame:
    """The probability of drawing each pair, so that the next votes are most informative.

    There is a row for each pair, likeliest first, with ``model_a``, ``model_b`` and
    ``probability``. Every probability is above 0, and they sum to 1. Draw the sides at random.

    Args:
        votes: As for ``bradley_terry``; it may be empty.
        models: The models that can be shown, new ones too; by default those in the votes. Votes
            on other models still inform the choice.
        goal: ``"ranking"`` to narrow all the gaps, or ``"best"`` to settle first place.

    Raises:
        RatingsError: The votes or an option cannot be used, or there are not two models.
    """
    if not isinstance(goal, str) or goal not in ("ranking", "best"):
        raise invalid_option("goal", repr(goal), f"goal must be 'ranking' or 'best', not {goal!r}.")
    encoded = None
    if not isinstance(votes, pd.DataFrame) or len(votes):
        check_frame(votes)
        encoded = encode_rows(votes)
    seen = {str(model): model for model in (encoded.models.tolist() if encoded else [])}
    wanted = _offered(seen.values() if models is None else models)
    names = [*seen, *sorted(wanted.keys() - seen.keys())]
    offered = np.array([name in wanted for name in names], dtype=np.float64)
    chances = pair_probabilities(_wins(encoded, len(names)), offered, goal)
    a, b = np.nonzero(np.triu(chances, k=1))
    order = np.argsort(-chances[a, b], kind="stable")
    labels = pd.Index([wanted.get(name, seen.get(name)) for name in names], tupleize_cols=False)
    a, b = a[order], b[order]
    return pd.DataFrame(
        {"model_a": labels.take(a), "model_b": labels.take(b), "probability": chances[a, b]}
    )


def _offered(models: Iterable[Hashable]) -> dict[str, Hashable]:
    if isinstance(models, str | bytes) or not isinstance(models, Iterable):
        raise invalid_option(
            "models",
            repr(models),
            f"models must be a list of names, like ['a', 'b'], not {models!r}.",
        )
    wanted = {str(model): model for model in models}
    if not 2 <= len(wanted) <= MAX_MODELS:
        raise RatingsError(
            f"Pairs need from 2 to {MAX_MODELS:,} models, not {counted(len(wanted), 'model')}.",
            code="wrong_number_of_models",
            advice="Name them in models.",
            models=len(wanted),
            limit=MAX_MODELS,
        )
    return wanted


def _wins(votes: Votes | None, size: int) -> Floats:
    """Each model's score against each other, with a tie as half."""
    wins = np.zeros(size * size)
    if votes:
        count = votes.count * (votes.a != votes.b)
        score = count * votes.score
        wins += np.bincount(votes.a * size + votes.b, score, size * size)
        wins += np.bincount(votes.b * size + votes.a, count - score, size * size)
    return wins.reshape(size, size)


def pair_probabilities(wins: Floats, offered: Floats, goal: str) -> Floats:
    """Each pair's probability, as a symmetric table whose upper triangle sums to one.

    ``wins[i, j]`` is i's score against j, and ``offered`` is 1 for the models that may be drawn.
    ``wins`` may have leading axes, for many studies at once.
    """
    met = wins + wins.swapaxes(-1, -2)
    pairs = np.outer(offered, offered) * (1 - np.eye(len(offered)))
    strength, covariance = posterior(wins, PRIOR_SD)
    targeted = _normalised(_for_ranking(strength, covariance, pairs))
    if goal == "best":
        enough_votes = ((met.sum(axis=-1) >= MIN_MODEL_VOTES) | (offered == 0)).all(axis=-1)
        with_leader = _normalised(_for_best(strength, covariance, offered))
        targeted = np.where(enough_votes[..., None, None], with_leader, targeted)
    return (1 - UNIFORM_SHARE) * targeted + UNIFORM_SHARE * _normalised(pairs)


def posterior(wins: Floats, prior_sd: float) -> tuple[Floats, Floats]:
    """The posterior mode and covariance of the strengths, for independent votes.

    The prior is normal, and the covariance is Laplace's approximation.
    """
    met, eye = wins + wins.swapaxes(-1, -2), np.eye(wins.shape[-1])
    strength = np.zeros(wins.shape[:-1])
    for _ in range(100):
        chance = expit(differences(strength))
        hessian = laplacian(met * chance * (1 - chance)) + eye / prior_sd**2
        gradient = (wins - met * chance).sum(axis=-1) - strength / prior_sd**2
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        largest = np.abs(step).max(axis=-1, keepdims=True)
        strength += step / np.maximum(largest, 1)
        if largest.max() < 1e-4:
            break
    return strength, np.asarray(np.linalg.inv(hessian))


def differences(values: Floats) -> Floats:
    return values[..., :, None] - values[..., None, :]


def laplacian(links: Floats) -> Floats:
    """The Laplacian of a weighted graph."""
    return np.asarray(links.sum(axis=-1)[..., None] * np.eye(links.shape[-1]) - links)


def _for_ranking(strength: Floats, covariance: Floats, pairs: Floats) -> Floats:
    """Pair weights from how much one vote reduces the variances of all gaps, close ones most."""
    chance, variance = expit(differences(strength)), gap_variances(covariance)
    information = chance * (1 - chance)
    gap_weight = pairs * (BASE_WEIGHT + np.exp(-_squared_z(strength, variance) / RANKING_DECAY))
    gain = information * gap_variances(covariance @ laplacian(gap_weight) @ covariance)
    gain /= 1 + information * variance
    return np.asarray(pairs * (gain**GAIN_EXPONENT + 1e-200))


def _for_best(strength: Floats, covariance: Floats, offered: Floats) -> Floats:
    """Pair weights for the leader against each rival, larger where its lead is less certain."""
    leader = np.where(offered > 0, strength, -np.inf).argmax(axis=-1)
    leads = np.arange(len(offered)) == leader[..., None]
    with_leader = leads[..., :, None] & (~leads & (offered > 0))[..., None, :]
    squares = np.where(with_leader, _squared_z(strength, gap_variances(covariance)), np.inf)
    weight = np.exp((squares.min(axis=(-2, -1), keepdims=True) - squares) / BEST_DECAY)
    return np.asarray(weight + weight.swapaxes(-1, -2))


def _squared_z(strength: Floats, variance: Floats) -> Floats:
    return np.asarray(differences(strength) ** 2 / np.maximum(variance, 1e-30))


def _normalised(weights: Floats) -> Floats:
    return np.asarray(2 * weights / weights.sum(axis=(-2, -1), keepdims=True))
