"""Decisive votes as the prompt, chosen and rejected that preference training takes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.analysis.arena_votes import ArenaVotes
from arena.domain import Exchange
from arena.export.media import BattleMedia, ExportedMedia, battle_media
from arena.export.tables import DataExport, ExportOptions, select_for_other_tools, selection_notes
from arena.files.columns import named_attributes
from arena.folder import Folder
from arena.store import content
from arena.store.battle_texts import conversations, shown_responses
from arena.store.media import Media
from arena.text import comparable, counted
from arena.voting.shown_attributes import ShownAttributes
from ratings.internal import Note, style_counts

_FILES = ("prompt_file", "chosen_file", "rejected_file")
_CARRIED = ("voter", "battle_id", "count", "simulated", "llm_judge", "metric", "strength")


def export_preferences(folder: Folder, options: ExportOptions, *, chat: bool = False) -> DataExport:
    """A pair for each vote, as plain texts or, with ``chat``, as lists of messages."""
    votes = select_for_other_tools(ArenaVotes(folder), options).with_battle_ids()
    exchanges, matched, held = conversations(folder.db)
    frame, ids = votes.frame, votes.frame["battle_id"]

    def among(battles: set[int]) -> NDArray[np.bool_]:
        return ids.isin(battles).to_numpy()

    exchanges = _as_voted_on(exchanges, frame[among(matched)])
    for battle in _doubtful(exchanges, frame[among(matched)]):
        del exchanges[battle]
    same = {b for b, said in exchanges.items() if all(e.response_a == e.response_b for e in said)}
    media = battle_media(folder.db)
    same -= {battle for battle, (_, a, b) in media.items() if a != b}
    longer = {battle for battle, said in exchanges.items() if len(said) > 1}
    reasons = {
        "tie": (frame["winner"] == "tie").to_numpy(),
        "both bad": (frame["winner"] == "both_bad").to_numpy(),
        "the responses shown are not known": ~among(set(exchanges)),
        "held out (--held-out adds them)": among(held) & (not options.held_out),
        "the same response on both sides": among(same),
        "several turns (--layout chat adds them)": among(longer) & (not chat),
    }
    for reason, applies in reasons.items():
        votes = votes.keep_only(~applies[frame.index.get_indexer(votes.frame.index)], reason)
    frame, notes = votes.frame, selection_notes(votes)
    if joined := int(frame["battle_id"].isin(matched).sum()):
        said = (
            f"Some votes were imported without their texts, so for {counted(joined, 'pair')} the "
            "responses are each model's only one to that prompt in the pool."
        )
        notes.append(Note(said, code="responses_from_pool", pairs=joined))
    if folder.config.voting.show:
        exchanges = _with_shown(folder, frame, exchanges)
    pairs, files = ExportedMedia.added_to(_pairs(frame, exchanges, chat), _files(frame, media))
    return DataExport(pairs, "preference pair", tuple(notes), media=files)


def _with_shown(
    folder: Folder, votes: pd.DataFrame, exchanges: dict[int, list[Exchange]]
) -> dict[int, list[Exchange]]:
    """Each first prompt, followed by what voters read beside it. A chat has nothing beside it."""
    with folder.db.read() as connection:
        names = ShownAttributes(connection, folder.config).names
        attributes = {one.id: one.attributes for one in content.all_prompts(connection)}
        turns = shown_responses(connection)[1].sort_values("number").drop_duplicates("battle")
    of_pool = votes[votes["mode"] != "live"] if "mode" in votes else votes
    turns, whole = turns[turns["battle"].isin(of_pool["battle_id"])], dict(exchanges)
    for battle, prompt in zip(turns["battle"], turns["prompt"], strict=True):
        first, *later = exchanges[battle]
        shown = named_attributes(attributes[prompt], names).items()
        parts = [f"{name}:\n{text}" for name, text in shown]
        whole[battle] = [replace(first, prompt="\n\n".join([first.prompt, *parts])), *later]
    return whole


def _files(votes: pd.DataFrame, media: dict[int, BattleMedia]) -> dict[str, list[Media | None]]:
    columns: dict[str, list[Media | None]] = {}
    for battle, winner in zip(votes["battle_id"], votes["winner"], strict=True) if media else ():
        asked, a, b = media.get(battle, (None, None, None))
        in_order = (asked, a, b) if winner == "model_a" else (asked, b, a)
        for name, one in zip(_FILES, in_order, strict=True):
            columns.setdefault(name, []).append(one)
    return columns


def _as_voted_on(
    exchanges: dict[int, list[Exchange]], matched: pd.DataFrame
) -> dict[int, list[Exchange]]:
    """An imported vote may say after which turn it was cast: the pool may have more, or too few."""
    cells = matched.set_index("battle_id").reindex(columns=["turn"])["turn"].astype("str")
    turns = pd.to_numeric(cells, errors="coerce").dropna().to_dict()
    return {
        battle: said[: int(turn)]
        for battle, said in exchanges.items()
        if 1 <= (turn := turns.get(battle, len(said))) <= len(said)
    }


def _doubtful(exchanges: dict[int, list[Exchange]], matched: pd.DataFrame) -> set[int]:
    """Imported votes that may have been cast on other responses than the pool's.

    A length with no text shows that a vote had responses of its own, and equal lengths prove
    nothing. Only one that was drawn from a pool is then taken to be on this pool's.
    """
    doubtful = set()
    for side in "ab":
        names = ["battle_id", "mode", f"response_{side}", f"length_{side}"]
        rows = matched.reindex(columns=names).dropna(subset=names[2:], how="all")
        for battle, mode, text, length in rows.itertuples(index=False):
            texts = [getattr(one, f"response_{side}") for one in exchanges.get(battle, [])]
            if isinstance(text, str):
                certain = [comparable(text)] == [*map(comparable, texts)]
            else:
                certain = mode == "pool" and length == sum(style_counts(t)[0] for t in texts)
            if texts and not certain:
                doubtful.add(battle)
    return doubtful


def _pairs(votes: pd.DataFrame, exchanges: dict[int, list[Exchange]], chat: bool) -> pd.DataFrame:
    a_won = (votes["winner"] == "model_a").to_numpy()
    rows: list[list[object]] = []
    for battle, first in zip(votes["battle_id"], a_won.tolist(), strict=True):
        chosen, rejected = (
            [m for one in exchanges[battle] for m in one.to_messages(side_a=side)]
            for side in (first, not first)
        )
        # After the first message the two sides' histories differ, so only that is shared.
        parts = chosen[:1], chosen[1:], rejected[1:]
        rows.append([part if chat else part[0]["content"] for part in parts])
    pairs = pd.DataFrame(rows, votes.index, ["prompt", "chosen", "rejected"])
    a, b = votes["model_a"].astype("str"), votes["model_b"].astype("str")
    pairs = pairs.assign(chosen_model=a.where(a_won, b), rejected_model=b.where(a_won, a))
    carried = {"prompt": "prompt_id"} | {name: name for name in _CARRIED}
    more = {new: votes[old] for old, new in carried.items() if old in votes}
    return pairs.assign(**more).reset_index(drop=True)
