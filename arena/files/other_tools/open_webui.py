"""Open WebUI's feedback: a thumb up or down for one model, against each of its siblings."""

from arena.domain import RECORDED
from arena.files.other_tools.nested import Row, dig, items, mentions, nested, plain
from arena.files.table import Table
from arena.text import counted

_WINNERS = {"1": "model_a", "-1": "model_b", "0": "tie", "": "skip"}


def recognises(table: Table) -> bool:
    return mentions(table, "data", '"model_id"') and mentions(table, "data", '"rating"')


def convert(table: Table) -> Table:
    data, meta = nested(table, "data", dict), nested(table, "meta", dict)
    ratings = [str(one.get("rating") or "").strip().removesuffix(".0") for one in data]
    siblings = [items(one.get("sibling_model_ids")) for one in data]
    bad = [bool(them) and r not in _WINNERS for r, them in zip(ratings, siblings, strict=True)]
    table.refuse(bad, "data", "has an unknown rating", "Use 1 or -1.")
    # Outside its arena Open WebUI shows the names, and may leave the mark out altogether.
    marks = [dig(one, "arena") for one in meta]
    unmarked = True not in marks
    blind = [unmarked if mark is None else mark for mark in marks]
    rows: list[Row] = []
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
                    "tags": ", ".join(sorted(map(str, items(one.get("tags"))))),
                    RECORDED: False,
                }
            )
    notes = []
    if alone := siblings.count([]):
        notes.append(f"Passed over, with no second model: {counted(alone, 'rating')}.")
    if unmarked and None in marks:
        notes.append("The file does not say whether voters saw the models' names.")
    used = ("data", "meta", "snapshot", "user", "type", "version", "updated_at")
    return plain(table, "Open WebUI feedback", rows, positions=positions, used=used, notes=notes)
