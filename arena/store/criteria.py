"""Answers on criteria, which turn a vote's row of the votes frame into a row for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from arena.domain import OUTCOMES
from arena.store.tables import criterion_votes


def criterion_answers(
    connection: Connection, rows: NDArray[np.void], order: Sequence[str]
) -> pd.DataFrame | None:
    """Each answer in these ``vote_rows``, with its vote's ``row``. None if none has criteria.

    A vote without criteria has one, which is empty. A vote's answers are in ``order``, but the
    first always has the vote's own winner, of which any feedback speaks.
    """
    names = ["battle_id", "metric", "winner", "strength"]
    if not (stored := connection.execute(select(*criterion_votes.c[tuple(names)])).all()):
        return None
    votes = pd.DataFrame({"battle_id": rows["battle_id"], "own": rows["winner"]})
    found = votes.reset_index(names="row").merge(pd.DataFrame(stored, columns=names), how="left")
    if found["metric"].isna().all():
        return None
    place = found["metric"].map({name: place for place, name in enumerate(order)})
    found = found.assign(place=place).sort_values(["row", "place", "metric"], ignore_index=True)
    same = found["winner"] == np.array(OUTCOMES)[found["own"]]
    found["later"] = ~same | (same.groupby(found["row"]).cumsum() > 1)
    return found.sort_values(["row", "later"], kind="stable", ignore_index=True)


def with_answers(frame: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The votes with a row for each answer, which has its own winner, strength and metric."""
    frame = frame.take(answers["row"].to_numpy()).reset_index(drop=True)
    asked = answers["metric"].notna()
    frame["winner"] = frame["winner"].mask(asked, answers["winner"])
    for name, is_text in (("strength", False), ("metric", True)):
        values = answers[name] if is_text else answers[name].astype(float)
        if not is_text and values.isna().all():
            continue
        if name in frame:
            other = frame.pop(name)
            if (other.dtype == "category") != is_text or (is_text and other[asked].notna().any()):
                frame[f"other_{name}"] = other  # an attribute that happens to have this name
            else:
                values = values.where(asked, other.astype(values.dtype))
        frame[name] = values.astype("category") if is_text else values
    return frame
