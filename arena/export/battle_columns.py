"""Columns that only votes which are handed out have, as no analysis needs them."""

import pandas as pd

from arena.files.columns import TEXTS
from arena.store import imported_texts
from arena.store.engine.database import Database
from arena.store.labels import held_out_prompts


def with_texts(db: Database, frame: pd.DataFrame, *, held_out: bool) -> pd.DataFrame:
    """A plain table's columns all come out again, though its texts are stored apart."""
    with db.read() as connection:
        rows = imported_texts.text_columns(connection)
        hidden = held_out_prompts(connection) if rows and not held_out else set()
    shown = [(battle, *texts) for battle, prompt, *texts in rows if prompt not in hidden]
    texts = pd.DataFrame(shown, columns=["battle_id", *TEXTS])
    return filled_by_battle(frame, texts) if shown else frame


def with_originals(votes: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The votes, with a copy of what a file had under a name that an export fills from ``ours``."""
    kept = {
        f"original_{name}": votes[name]
        for name in votes.columns.intersection(ours.columns)
        if not votes[name].astype("str").equals(ours[name].astype("str"))
    }
    return votes.assign(**{name: cells for name, cells in kept.items() if name not in votes})


def filled_by_battle(frame: pd.DataFrame, by_battle: pd.DataFrame) -> pd.DataFrame:
    """The votes with these columns of their battles, laid over any that they have."""
    found = frame[["battle_id"]].join(by_battle.set_index("battle_id"), on="battle_id")
    for name, values in found.drop(columns="battle_id").items():
        if values.notna().any():
            known = values.astype(object).fillna(frame[name]) if name in frame else values
            frame = frame.assign(**{str(name): known.infer_objects()})
    return frame
