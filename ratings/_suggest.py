"""Which pairs to show next."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from ratings._aim import pair_chances
from ratings._encode import MAX_MODELS, Votes, encode_rows
from ratings._errors import RatingsError
from ratings._scale import Floats
from ratings._validate import check_frame
from ratings._words import counted


def suggest_pairs(
    votes: pd.DataFrame, *, models: Iterable[Hashable] | None = None, goal: str = "ranking"
) -> pd.DataFrame:
    """The probability with which to draw each pair, so that the next votes tell most.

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
        raise RatingsError(
            f"goal must be 'ranking' or 'best', not {goal!r}.",
            code="invalid_option",
            option="goal",
            given=repr(goal),
        )
    encoded = None
    if not isinstance(votes, pd.DataFrame) or len(votes):
        check_frame(votes)
        encoded = encode_rows(votes)
    seen = {str(model): model for model in (encoded.models.tolist() if encoded else [])}
    wanted = _offered(seen.values() if models is None else models)
    names = [*seen, *sorted(wanted.keys() - seen.keys())]
    offered = np.array([name in wanted for name in names], dtype=np.float64)
    chances = pair_chances(_wins(encoded, len(names)), offered, goal)
    a, b = np.nonzero(np.triu(chances, k=1))
    order = np.argsort(-chances[a, b], kind="stable")
    labels = pd.Index([wanted.get(name, seen.get(name)) for name in names], tupleize_cols=False)
    a, b = a[order], b[order]
    return pd.DataFrame(
        {"model_a": labels.take(a), "model_b": labels.take(b), "probability": chances[a, b]}
    )


def _offered(models: Iterable[Hashable]) -> dict[str, Hashable]:
    if isinstance(models, str | bytes) or not isinstance(models, Iterable):
        raise RatingsError(
            f"models must be a list of names, like ['a', 'b'], not {models!r}.",
            code="invalid_option",
            option="models",
            given=repr(models),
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
