"""FastChat's raw logs: a line for each event, of which some are votes.

A battle is blind if its labels were empty, or were "Model A" and "Model B".
"""

import re
from dataclasses import replace
from typing import Any

from arena.files.other_tools.conversations import FAILED, Conversation, battle_texts, text_of
from arena.files.other_tools.nested import (
    LEFT_OUT,
    Fields,
    as_list,
    field_at,
    has,
    json_column,
    plain_table,
)
from arena.files.table import Table
from arena.text import counted
from ratings.internal import Note

_VOTES = ("leftvote", "rightvote", "tievote", "bothbad_vote")
_HIDDEN = ("", "Model A", "Model B")
_ERROR_CODE = re.compile(r"\(error_code: \w+(?:, [^\n]*)?\)\s*\Z")
_CURSORS = ("\u258c", '<span class="cursor">')
_MODEL_OR_MAKER = re.compile(
    r"\b(?:01\.ai|ai2|alibaba|anthropic|bard|chatglm|chatgpt|claude|cohere|databricks|dbrx|deepseek"
    r"|gemini|google|gpt-[0-9]\w*|hermes|koala|laion|lamda|llama|lmsys|mistral|open assistant"
    r"|openai|palm|qwen|t[uü]lu|uc berkeley|vicuna|zhipu)(?![a-z])",
    re.ASCII,
)


def is_fastchat_log(table: Table) -> bool:
    return has(table, "type", "tstamp") and table.find(("states", "state")) is not None


def from_fastchat_log(table: Table) -> Table:
    is_vote = table.cells["type"].str.strip().isin(_VOTES)
    votes = replace(table, cells=table.cells[is_vote])
    states, shown = json_column(votes, "states", list), json_column(votes, "models", list)
    if bad := [len(pair) != 2 for pair in states]:
        column = votes.find(("states",)) or "type"
        fix = "Remove those lines."
        votes.refuse(bad, column, "lacks the two sides of a vote", fix, code="missing_sides")
    rows = [_vote(*parts) for parts in zip(votes.cells["type"], states, shown, strict=True)]
    others = int((~is_vote).sum())
    fact = f"Passed over, as not votes: {counted(others, 'event')}."
    notes = [Note(fact, code="events_skipped", events=others)] if others else []
    # The other columns of a log belong to the events that are not votes.
    used = table.cells.columns.difference(["tstamp", "ip", "voter", "user_id", "llm_judge"])
    return plain_table(votes, "a FastChat log", rows, used=used, notes=notes)


def _vote(kind: str, states: list[Any], shown: list[Any]) -> Fields:
    labels = [str(label or "").strip(" #\n") for label in (*shown, "", "")][:2]
    blind = all(label in _HIDDEN for label in labels)
    row: Fields = {"winner": kind, "anony": blind}
    for side, state, label in zip("ab", states, labels, strict=True):
        row[f"model_{side}"] = field_at(state, "model_name") or (None if blind else label)
    a, b = map(_conversation, states)
    if blind:
        row[LEFT_OUT] = _fault([*a.answers, *b.answers], [row["model_a"], row["model_b"]])
    return row | battle_texts(a, b)


def _conversation(state: Any) -> Conversation:
    """The messages after ``offset``, which counts those of the template's own examples."""
    offset = str(field_at(state, "offset"))
    start = int(offset[:9]) if offset.isdecimal() else 0
    messages = as_list(field_at(state, "messages"))[start:]
    texts = [text_of(message[1]) if len(as_list(message)) > 1 else "" for message in messages]
    return Conversation(texts[::2], [*texts[1::2], *[""] * (len(texts) % 2)])


def _fault(answers: list[str], models: list[Any]) -> str | None:
    """Why FastChat would not count a vote on these answers, if there is a reason."""
    if any(not answer.strip() or _ERROR_CODE.search(answer[-500:]) for answer in answers):
        return FAILED
    text = "\n".join(answers).lower()
    if any(cursor in text for cursor in _CURSORS):
        return "unfinished answer"
    # A name such as "small" is also a word, but "small-7b" is not.
    names = (str(model).lower() for model in models)
    own = any(name in text for name in names if re.search("[a-z]{2}.*[0-9]", name))
    return "answer names a model" if own or _MODEL_OR_MAKER.search(text) else None
