"""What a search for camps found, in words."""

from collections.abc import Hashable

import pandas as pd

from ratings._groups.contrasts import differences
from ratings._groups.text import p_text
from ratings._leaderboard import Leaderboard
from ratings._note import Note
from ratings._text import listed

_MOST_FAVOURITES = 2


def too_few_voters(least: int) -> Note:
    return Note(
        f"There are too few voters to look for camps: it takes {least} known voters who each "
        "chose a winner more than once.",
        code="too_few_voters_for_camps",
        minimum=least,
    )


def camps_found(
    p_value: float,
    shares: "pd.Series[float]",
    boards: dict[str, Leaderboard],
    linked: list[str],
    alpha: float,
) -> Note:
    """Each camp's share and favourites, and the models that set the camps apart if those do not."""
    favourites = [_favourites(board) for board in boards.values()]
    sentence = f"Voters fall into {len(boards)} camps ({_p_text(p_value)})"
    if all(set(models) == set(favourites[0]) for models in favourites):
        sizes = listed((f"{share:.0%}" for share in shares), len(boards))
        sentence += f", of {sizes}, which {_rate(favourites[0])}."
    else:
        camps = zip(shares, favourites, strict=True)
        sentence += f": {'; '.join(f'{share:.0%} {_rate(models)}' for share, models in camps)}."
    named = [model for models in favourites for model in models]
    distinct = len(set(named)) == len(named) and max(map(len, favourites)) <= _MOST_FAVOURITES
    if not distinct and (moved := _moved(boards, alpha)):
        sentence += f" They differ on {listed(moved)}."
    if linked:
        sentence += f" The camps go with {listed(linked)}."
    return Note(
        sentence,
        code="camps_found",
        p_value=p_value,
        camps=len(boards),
        columns=linked,
        favourites=[list(map(str, models)) for models in favourites],
    )


def _favourites(board: Leaderboard) -> list[Hashable]:
    """The model rated highest, and any that are too close to it to call."""
    table = board.table
    close = table["overlaps"].iloc[0] if table["low"].notna().any() else ()
    return [table.index[0], *(model for model in table.index[1:] if model in close)]


def _rate(favourites: list[Hashable]) -> str:
    if len(favourites) > _MOST_FAVOURITES:
        return "have no clear favourite"
    return f"rate {' or '.join(map(str, favourites))} highest"


def _moved(boards: dict[str, Leaderboard], alpha: float) -> list[Hashable]:
    """The models whose ratings surely differ between camps, furthest first."""
    if any(board.table["low"].isna().all() for board in boards.values()):
        return []
    table = differences(boards, [], alpha)[0]
    moved = table[table["moved"]].sort_values("difference", key=abs, ascending=False)
    return list(moved["model"].unique())


def no_camps(p_value: float, *, varied: bool, powerful: bool) -> Note:
    if not powerful:
        start = "Tastes vary, but there" if varied else "There"
        sentence = f"{start} are too few voters, or votes from each, to tell if there are camps"
        code = "too_few_votes_for_camps"
    elif varied:
        sentence = "Tastes vary from voter to voter, but there is no evidence of camps"
        code = "tastes_vary"
    else:
        sentence, code = "There is no evidence of camps, or that tastes vary", "no_camps"
    return Note(f"{sentence} ({_p_text(p_value)}).", code=code, p_value=p_value, varied=varied)


def camps_not_shown(p_value: float, n_camps: int, min_voters: int) -> Note:
    if n_camps == 1:
        said = f"There is evidence of camps ({_p_text(p_value)}), but only one was asked for."
        return Note(said, code="one_camp_asked_for", p_value=p_value)
    return Note(
        f"Some voters differ from the rest ({_p_text(p_value)}), but they cannot be sorted into "
        f"{n_camps} camps of at least {min_voters}.",
        code="camps_too_small",
        p_value=p_value,
        min_voters=min_voters,
    )


def with_divisive(conclusion: Note, model: Hashable | None) -> Note:
    if model is None:
        return conclusion
    return conclusion.followed_by(f"{model} divides people most.", divisive=str(model))


def _p_text(p_value: float) -> str:
    """Draws stop once the answer is clear, so a small p-value is only a bound."""
    return "p < 0.01" if p_value < 0.01 else p_text(p_value)
