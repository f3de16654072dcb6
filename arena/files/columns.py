"""The column names that are understood, each with its other spellings, most preferred first."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

MODEL_A = ("model_a", "left")
MODEL_B = ("model_b", "right")
WINNER = ("winner", "outcome", "choice")
VOTER = ("voter", "voter_id", "user_id", "worker", "judge")
PROMPT_REFERENCE = ("prompt", "prompt_id", "question_id")
TIME = ("time", "timestamp", "tstamp", "created_at")
OTHER_TIMES = ("datetime", "date_time", "submitted_at", "voted_at", "created", "ts", "date")
PERSON = (
    "voter|user|worker|judge|annotator|rater|participant|respondent|evaluator|reviewer|labell?er"
    "|observer|listener|assessor|grader"
)
OTHER_VOTERS = (
    rf"(?:{PERSON}|subject|person|visitor)_?(?:id|hash|uid|uuid)|prolific_?p?id",
    rf"(?:{PERSON})(?:_?(?:name|no|number|code))?|(?:annotated|rated|voted|judged)_?by",
)
"""Patterns for a voter's column in a table that is known to hold votes."""
TEXTS = ("prompt_text", "response_a", "response_b")

MODEL = ("model", "model_name", "model_id")
RESPONSE = ("response", "answer", "output", "completion", "text")
PROMPT_TEXT = ("prompt", "question", "instruction")
PROMPT_ID = ("prompt_id", "question_id")

PARTS = (
    *("model_a", "model_b", "winner", "voter", "prompt", "prompt_id", "time", "seconds", "count"),
    *("wins_a", "wins_b", "ties", "both_bad", "model", "response", "llm_judge", "judge"),
    *("score_a", "score_b", "raters", "pair", "loser", "strength", "item", "metric", *TEXTS),
    *("prompt_file", "response_file"),
)
"""What ``--column`` can name."""
SIDES = ("model_a", "model_b")
FIXED_NAME = "name:"
"""What marks the name of a model where a column is expected, as in ``model_a=name:north``."""

KNOWN = frozenset(
    (*MODEL_A, *MODEL_B, *WINNER, *VOTER, *MODEL, *RESPONSE, *PROMPT_TEXT, *PROMPT_ID, "id")
)
_BY_LETTERS = {known.replace("_", ""): known for known in KNOWN}


def column_name(heading: str) -> str:
    """A heading, normalised: ' Model A' and 'modelA' are both 'model_a'."""
    text = unicodedata.normalize("NFKC", heading).replace("\ufeff", "").replace("\u200b", "")
    name = re.sub(r"[\s-]+", "_", text.strip()).lower()
    return _BY_LETTERS.get(name.replace("_", ""), name)


def named_attributes(attributes: Mapping[str, object], names: Iterable[str]) -> dict[str, str]:
    """The text of each of these attributes that is there. A name may be spelled as its heading."""
    found = {name: attributes.get(column_name(name)) for name in names}
    return {name: str(value) for name, value in found.items() if value not in (None, "")}


def is_list(typed: str) -> bool:
    """Whether what the user gave for a part could be several columns, as Q1,Q2 and Q* are."""
    return "," in typed or "*" in typed


def renamed_columns(roles: dict[str, str]) -> str:
    """A sentence to add to a note, if any part was read from a column with another name."""
    renamed = [f"{column!r} as {role}" for role, column in roles.items() if column != role]
    return f" Read {', '.join(renamed)}." if renamed else ""
