"""Open WebUI's feedback: a thumb up or down for one model, against each of its siblings."""

from arena.domain import RECORDED
from arena.files.other_tools.nested import (
    Fields,
    as_list,
    contains,
    field_at,
    json_column,
    plain_table,
)
from arena.files.table import Table
from arena.text import counted
from ratings.internal import Note

_WINNERS = {"1": "model_a", "-1": "model_b", "0": "tie", "": "skip"}


def is_open_webui(table: Table) -> bool:
    return contains(table, "data", '"model_id"') and contains(table, "data", '"rating"')


def from_open_webui(table: Table) -> Table:
    data, meta = json_column(table, "data", dict), json_column(table, "meta", dict)
    ratings = [str(one.get("rating") or "").strip().removesuffix(".0") for one in data]
    siblings = [as_list(one.get("sibling_model_ids")) for one in data]
    bad = [bool(them) and r not in _WINNERS for r, them in zip(ratings, siblings, strict=True)]
    table.refuse(bad, "data", "has an unknown rating", "Use 1 or -1.", code="unknown_winner")
    # Outside its arena Open WebUI shows the names, and may leave the mark out altogether.
    marks = [field_at(one, "arena") for one in meta]
    unmarked = True not in marks
    blind = [unmarked if mark is None else mark for mark in marks]
    rows: list[Fields] = []
    positions = []
    for position, one in enumerate(data):
        for sibling in siblings[position]:
            positions.append(position)
            rows.append(
                {
                    "model_a": one.get("model_id"),
                    "model_b": sibling,
                    "winner": _WINNERS[ratings[position]],
                    "anony": blind[position],
                    "tags": ", ".join(sorted(map(str, as_list(one.get("tags"))))),
                    RECORDED: False,
                }
            )
    notes = []
    if alone := siblings.count([]):
        fact = f"Passed over, with no second model: {counted(alone, 'rating')}."
        notes.append(Note(fact, code="ratings_skipped", ratings=alone))
    if unmarked and None in marks:
        fact = "The file does not say whether voters saw the models' names."
        notes.append(Note(fact, code="blindness_unknown"))
    used = ("data", "meta", "snapshot", "user", "type", "version", "updated_at")
    return plain_table(
        table, "Open WebUI feedback", rows, positions=positions, used=used, notes=notes
    )
