"""Simulated votes whose true ratings are known.

A voter is drawn in proportion to a lognormal activity. Side A's lead is the gap in ratings after
the shifts of the voter's group, plus the voter's and the prompt's normal tastes for each model, the
position and length biases, and logistic noise. A lead close to zero is a tie (Rao and Kupper,
1967), with the margin set to give ``tie_rate``. Lengths are lognormal around 800 characters, and
the last model writes about twice as much as the first.

The truth is computed by quadrature, and includes whatever a model gains by length. Every row has
``simulated`` set to true. The limits are 1,000 models and 50 million votes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, roots_hermitenorm

from ratings._data.design import Design
from ratings._data.options import bounded, random_generator
from ratings._errors import RatingsError, invalid_option
from ratings._likelihood.newton import maximise
from ratings._scale import CENTRE, POINTS, Floats, Ints

MAX_MODELS, MAX_COUNT, MAX_TASTES = 1000, 50_000_000, 200_000_000
MAX_POINTS = 2000  # odds of 100,000 to one
LENGTH, LENGTH_SD, WORDINESS = 800, 0.5, 0.4  # characters, then two spreads of their logarithm


def simulate(
    models: int | Mapping[str, float] = 6,
    *,
    spread: float = 130,
    n_votes: int = 1500,
    n_voters: int = 30,
    n_prompts: int = 100,
    voter_sd: float = 0,
    prompt_sd: float = 0,
    activity_sd: float = 1,
    tie_rate: float = 0,
    position_bias: float = 0,
    length_bias: float | None = None,
    groups: Mapping[str, tuple[float, Mapping[str, float]]] | None = None,
    rng: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Votes from a made-up study, with pairs, sides and prompts drawn uniformly.

    ``attrs["truth"]`` maps each model to what a plain ``bradley_terry`` would give it with endless
    voters and prompts. Tastes and ties make that flatter than the ratings put in.
    ``attrs["group_truth"]`` holds the same for each group.

    Args:
        models: Ratings by name, or a number of models, called ``m1`` (the best), ``m2``, ...
        spread: Points from the best to the worst, when ``models`` is a number.
        n_votes: Rows to return.
        n_voters: Voters to draw from.
        n_prompts: Prompts to draw from.
        voter_sd: Standard deviation, in points, of each voter's taste for each model.
        prompt_sd: The same for each prompt.
        activity_sd: Standard deviation of the logarithm of a voter's activity; 0 is even.
        tie_rate: The expected share of ties, which fall on the closest calls.
        position_bias: Points in favour of side A.
        length_bias: Points per unit of the ``length`` of ``style_features``. Any number adds
            ``length_a`` and ``length_b``, with the later models the wordier.
        groups: For each name, a share of the voters and the points that they add to some models,
            as in ``{"lay": (0.7, {}), "expert": (0.3, {"m2": 80})}``. Adds the column ``group``.
        rng: A seed or a generator.

    Raises:
        RatingsError: An option is out of range.
    """
    names, ratings = _models(models, spread)
    for name, count in (("n_votes", n_votes), ("n_voters", n_voters), ("n_prompts", n_prompts)):
        most = MAX_COUNT if name == "n_votes" else min(MAX_COUNT, MAX_TASTES // len(names))
        bounded(name, count, 1, most, whole=True)
    shares, shifts = _groups(groups, names)
    model = _VoteModel(
        (ratings + shifts) / POINTS,
        shares,
        bounded("voter_sd", voter_sd, 0, MAX_POINTS) / POINTS,
        bounded("prompt_sd", prompt_sd, 0, MAX_POINTS) / POINTS,
        _points("position_bias", position_bias) / POINTS,
        None if length_bias is None else _points("length_bias", length_bias) / POINTS,
    )
    random = random_generator(rng)
    activity = random.lognormal(0, bounded("activity_sd", activity_sd, 0, 10), n_voters)
    band, scores = model.expected(bounded("tie_rate", tie_rate, 0, 0.99))
    votes = _draw(model, names, band, activity, n_prompts, n_votes, random)
    group = votes.pop("group")
    if groups:
        votes["group"] = pd.Index(list(groups)).take(group.to_numpy())
    votes["simulated"] = True
    votes.attrs = {
        "truth": _true_ratings(names, shares @ scores),
        "group_truth": {
            name: _true_ratings(names, scores[at]) for at, name in enumerate(groups or ())
        },
    }
    return votes


@dataclass(frozen=True)
class _VoteModel:
    """The data-generating model of a vote, in log-odds."""

    strength: Floats  # groups by models
    shares: Floats
    voter_sd: float
    prompt_sd: float
    position: float
    length: float | None

    @property
    def wordiness(self) -> Floats:
        return np.linspace(-WORDINESS, WORDINESS, self.strength.shape[1])

    def contrasts(self) -> tuple[Floats, Floats, float]:
        """Length contrasts (a - b) / (a + b) as pairs by nodes, node weights, and their RMS."""
        a, b = _pairs(self.strength.shape[1])
        nodes, mass = _normal_nodes(16)
        ratios = (self.wordiness[a] - self.wordiness[b])[:, None] + np.sqrt(2) * LENGTH_SD * nodes
        contrast = np.tanh(ratios / 2)
        return contrast, mass, float(np.sqrt(np.mean(contrast**2 @ mass)))

    def expected(self, tie_rate: float) -> tuple[float, Floats]:
        """The margin within which a vote is a tie (Rao and Kupper, 1967), and side A's mean score.

        The scores are groups by ordered pairs. Tastes and lengths are integrated out by quadrature.
        """
        a, b = _pairs(self.strength.shape[1])
        leads = (self.strength[:, a] - self.strength[:, b] + self.position)[..., None]
        mass = np.ones(1)
        if self.length:
            contrast, mass, size = self.contrasts()
            leads = leads + self.length * contrast / size
        nodes, taste_mass = _normal_nodes(64)
        tastes = np.sqrt(2) * np.hypot(self.voter_sd, self.prompt_sd) * nodes
        # With many models it is far quicker to integrate on a grid and interpolate.
        grid = (
            np.unique(leads) if leads.size < 2000 else np.linspace(leads.min(), leads.max(), 2000)
        )

        def above(margin: float) -> Floats:
            curve = expit(grid[:, None] + tastes - margin) @ taste_mass
            return np.asarray(np.interp(leads, grid, curve) @ mass)

        def excess(band: float) -> float:
            return float(np.mean(self.shares @ (above(-band) - above(band)))) - tie_rate

        band = 0.0
        if tie_rate:
            from scipy.optimize import brentq  # late, as it is slow to import

            band = float(brentq(excess, 0, 500, xtol=1e-6))
        return band, (above(-band) + above(band)) / 2


def _draw(
    model: _VoteModel,
    names: list[str],
    band: float,
    activity: Floats,
    n_prompts: int,
    n_votes: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    size, n_voters = len(names), len(activity)
    a = rng.integers(size, size=n_votes)
    b = (a + rng.integers(1, size, size=n_votes)) % size
    voter = rng.choice(n_voters, n_votes, p=activity / activity.sum())
    prompt = rng.integers(n_prompts, size=n_votes)
    group = rng.choice(len(model.shares), n_voters, p=model.shares)
    by_voter = rng.normal(model.strength[group], model.voter_sd)
    by_prompt = rng.normal(0, model.prompt_sd, (n_prompts, size))
    lead = by_voter[voter, a] - by_voter[voter, b] + by_prompt[prompt, a] - by_prompt[prompt, b]
    lead += model.position + rng.logistic(size=n_votes)
    lengths = {}
    if model.length is not None:
        left, right = np.ceil(LENGTH * rng.lognormal(model.wordiness[np.stack([a, b])], LENGTH_SD))
        lead += model.length * (left - right) / (left + right) / model.contrasts()[2]
        lengths = {"length_a": left.astype(np.int64), "length_b": right.astype(np.int64)}
    outcome = np.where(np.abs(lead) < band, 2, lead < 0)
    labels, winners = pd.Index(names), pd.Index(["model_a", "model_b", "tie"])
    sides = {"model_a": labels.take(a), "model_b": labels.take(b), "winner": winners.take(outcome)}
    ids = {"voter": voter, "prompt": prompt, "group": group[voter]}
    return pd.DataFrame({**sides, **ids, **lengths})


def _true_ratings(names: list[str], scores: Floats) -> dict[str, float]:
    size = len(names)
    design = Design(size, *_pairs(size), np.empty((0, len(scores))))
    params = maximise(design, scores, np.ones_like(scores), np.zeros(size, dtype=np.intp))
    if params is None:
        raise RatingsError(
            "Some models would never lose. Bring the ratings closer together.",
            code="ratings_too_far_apart",
        )
    return dict(zip(names, (CENTRE + POINTS * (params - params.mean())).tolist(), strict=True))


def _pairs(size: int) -> tuple[Ints, Ints]:
    a, b = np.nonzero(~np.eye(size, dtype=bool))
    return a, b


def _normal_nodes(n_nodes: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes and weights for the standard normal."""
    nodes, mass = roots_hermitenorm(n_nodes)
    return nodes, mass / mass.sum()


def _models(models: int | Mapping[str, float], spread: float) -> tuple[list[str], Floats]:
    if not isinstance(models, Mapping):
        size = int(bounded("models", models, 2, MAX_MODELS, whole=True))
        ratings = np.linspace(_points("spread", spread, 0), 0, size)
        return [f"m{number + 1}" for number in range(size)], ratings
    bounded("The number of models", len(models), 2, MAX_MODELS, whole=True)
    if not all(isinstance(name, str) and name for name in models):
        raise invalid_option(
            "models", repr(models), "Name each model with text, as in {'a': 1050, 'b': 950}."
        )
    given = [bounded(f"The rating of {name!r}", models[name], -1e6, 1e6) for name in models]
    _points("The gap from the best rating to the worst", max(given) - min(given), 0)
    return list(models), np.array(given)


def _groups(
    groups: Mapping[str, tuple[float, Mapping[str, float]]] | None, names: list[str]
) -> tuple[Floats, Floats]:
    """Shares that sum to one, and shifts as groups by models."""
    if groups is None:
        return np.ones(1), np.zeros((1, len(names)))
    try:
        pairs = [(share, dict(shift)) for share, shift in groups.values()]
    except (AttributeError, TypeError, ValueError):
        raise invalid_option(
            "groups",
            repr(groups),
            "groups must give each name a share and its shifts, as in "
            "{'lay': (0.7, {}), 'expert': (0.3, {'m2': 80})}.",
        ) from None
    shares = np.array([bounded("A group's share", share, 0, 1) for share, _ in pairs])
    if abs(shares.sum() - 1) > 1e-6:
        raise RatingsError(
            f"The groups' shares must add up to 1, not {shares.sum():g}.",
            code="shares_do_not_add_up",
            column="group",
            total=float(shares.sum()),
        )
    if unknown := [name for _, shift in pairs for name in shift if name not in names]:
        raise RatingsError(
            f"groups shifts {unknown[0]!r}. Use a model's name, like {names[0]!r}.",
            code="unknown_model",
            model=str(unknown[0]),
            models=names,
        )
    shifts = [[_points("A shift", shift.get(name, 0)) for name in names] for _, shift in pairs]
    return shares / shares.sum(), np.array(shifts)


def _points(name: str, value: object, low: float = -MAX_POINTS) -> float:
    return bounded(name, value, low, MAX_POINTS)
