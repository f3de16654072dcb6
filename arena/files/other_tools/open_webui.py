"""Open WebUI's feedback: a thumb up or down for one model, against each of its siblings.

The CSV export has no texts, and does not mark arena chats.
"""

import re
from typing import Any

from arena.domain import RECORDED
from arena.files.other_tools.conversations import (
    FAILED,
    battle_texts,
    read_conversation,
    text_of,
)
from arena.files.other_tools.nested import (
    LEFT_OUT,
    Fields,
    as_fields,
    as_list,
    column_or_blank,
    contains,
    field_at,
    has,
    joined_tags,
    json_column,
    parse_json,
    plain_table,
)
from arena.files.table import Table
from arena.text import counted
from ratings.internal import Note

_WINNERS = {"1": "model_a", "-1": "model_b", "0": "tie", "": "skip"}
_FLAT = ("model_id", "sibling_model_ids", "rating")
_NOT_KEPT = (
    *("data", "meta", "snapshot", "user", "type", "version", "updated_at"),
    *(*_FLAT, "chat_id", "reason", "comment"),
)
_REASONING = re.compile(r'\A\s*<details type="reasoning".*?</details>\s*', re.DOTALL)


def is_open_webui(table: Table) -> bool:
    nested = contains(table, "data", '"model_id"') and contains(table, "data", '"rating"')
    return nested or has(table, *_FLAT)


def from_open_webui(table: Table) -> Table:
    flat = has(table, *_FLAT)
    data = _flat_data(table) if flat else json_column(table, "data", dict)
    meta = json_column(table, "meta", dict)
    ratings = [str(one.get("rating") or "").strip().removesuffix(".0") for one in data]
    siblings = [as_list(one.get("sibling_model_ids")) for one in data]
    bad = [bool(them) and r not in _WINNERS for r, them in zip(ratings, siblings, strict=True)]
    column, fix = "rating" if flat else "data", "Use 1 or -1."
    table.refuse(bad, column, "has an unknown rating", fix, code="unknown_winner")
    # Outside its arena Open WebUI shows the names, and may leave the mark out altogether.
    marks = [one.get("arena") for one in meta]
    unmarked = True not in marks
    arenas = _arena_names(data, meta)
    rows, positions = [], []
    for at, snapshot in enumerate(column_or_blank(table, "snapshot")):
        shared = {"winner": _WINNERS.get(ratings[at]), RECORDED: False}
        shared["anony"] = unmarked if marks[at] is None else marks[at]
        shared |= {} if flat else {"tags": joined_tags(data[at].get("tags"))}
        battles = _battles(data[at], meta[at], snapshot, arenas) if siblings[at] else []
        rows += [shared | battle for battle in battles]
        positions += [at] * len(battles)
    notes = []
    if alone := siblings.count([]):
        fact = f"Passed over, with no second model: {counted(alone, 'rating')}."
        notes.append(Note(fact, code="ratings_skipped", ratings=alone))
    if unmarked and None in marks:
        fact = "The file does not say whether voters saw the models' names."
        notes.append(Note(fact, code="blindness_unknown"))
    sides = {"model_a": "model_id", "model_b": "sibling_model_ids"}
    return plain_table(
        table,
        "Open WebUI feedback",
        rows,
        positions=positions,
        used=_NOT_KEPT,
        notes=notes,
        read_from=sides,
    )


def _flat_data(table: Table) -> list[Fields]:
    """The rows of the CSV export, as the JSON export has them."""
    return [
        {
            "model_id": model,
            "sibling_model_ids": as_list(parse_json(others)) or re.findall("[^;]+", others),
            "rating": rating,
        }
        for model, others, rating in zip(*(column_or_blank(table, n) for n in _FLAT), strict=True)
    ]


def _arena_names(data: list[Fields], meta: list[Fields]) -> set[str]:
    """An answer that failed keeps the name of its arena, in place of the model that was drawn."""
    names = {"arena-model"}
    for rating, about in zip(data, meta, strict=True):
        if about.get("arena") and about.get("model_id") not in (None, rating.get("model_id")):
            names.add(str(about["model_id"]))
    return names


def _battles(data: Fields, meta: Fields, snapshot: str, arenas: set[str]) -> list[Fields]:
    """A battle against each sibling, with its texts if the chat's snapshot holds both answers."""
    messages = as_fields(field_at(parse_json(snapshot), "chat", "chat", "history", "messages"))
    path = _path_to(meta.get("message_id"), messages)
    others = as_list(field_at(path[-2], "childrenIds")) if len(path) > 1 else []
    answers = [messages.get(str(id_)) for id_ in others if id_ != meta.get("message_id")]
    battles = []
    for at, sibling in enumerate(data["sibling_model_ids"]):
        battle: Fields = {"model_a": data.get("model_id"), "model_b": sibling}
        failed = not arenas.isdisjoint(map(str, battle.values()))
        answer = answers[at] if at < len(answers) else None
        if answer and sibling == (field_at(answer, "selectedModelId") or field_at(answer, "model")):
            a, b = (
                read_conversation([*map(_shown, (*path[:-1], last))]) for last in (path[-1], answer)
            )
            errors = field_at(path[-1], "error") or field_at(answer, "error")
            failed = bool(failed or errors or a.lacks_answer or b.lacks_answer)
            battle |= battle_texts(a, b)
            # With a prompt, votes imported before texts were kept would not be known as repeats.
            battle.pop("prompt", None)
        battles.append(battle | {LEFT_OUT: FAILED if failed else None})
    return battles


def _path_to(message_id: Any, messages: Fields) -> list[Fields]:
    """The messages from the start of a chat, which is a tree, down to this one."""
    path: dict[str, Fields] = {}
    while (key := str(message_id)) in messages and key not in path:
        path[key] = as_fields(messages[key])
        message_id = path[key].get("parentId")
    return list(path.values())[::-1]


def _shown(message: Any) -> Fields:
    """A message without the reasoning that the page folds away."""
    text = _REASONING.sub("", text_of(field_at(message, "content")))
    return {"role": field_at(message, "role"), "content": text}
