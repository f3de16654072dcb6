"""Some of an arena's votes as plain records, each kind marked, in the order stored."""

import json
from typing import Any

import numpy as np

from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import VoteSource

_EVERY_KIND = VoteQuery(judges="all", every_metric=True, not_blind=True)


def vote_records(source: VoteSource, battle_ids: tuple[int, ...]) -> list[dict[str, Any]]:
    """The rows of these battles' votes that are not set aside, in JSON's types."""
    votes = select_votes(source, _EVERY_KIND)
    assert votes.battle_ids is not None
    ids = votes.battle_ids[votes.frame.index]
    wanted = np.isin(ids, battle_ids)
    frame = votes.frame[wanted].assign(battle_id=ids[wanted])
    frame["anony"] = ~frame["anony"].isin(["false"]) if "anony" in frame else True
    if "strength" in frame:
        frame["strength"] = frame["strength"].convert_dtypes()  # so that 2 is not written as 2.0
    text = frame.to_json(orient="records", date_format="iso", date_unit="us", double_precision=15)
    records: list[dict[str, Any]] = json.loads(text)
    return records
