"""What must stay inside: the texts of held-out prompts, and columns that identify people.

A held-out prompt's votes lose columns such as ``question``, ``reference`` and ``comment``, any with
a text of over 80 characters, and any with a phrase that goes with one prompt alone.
"""

import hashlib
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ratings.internal import STYLES, style_counts

_OWNER = r"(?:(?:vote|voter|prompt|response)_)*"
_MARK = re.compile(_OWNER + r"(?:is_?)?h[eo]ld_?out(?:_?prompt)?(?:_[ab])?[\W_]*")
_NOT_HELD = re.compile(
    r"|0(?:[.,]0*)?|n|no|f|false|off|-|n/?a|nan|none|null|nein|falsch|non|faux|falso", re.IGNORECASE
)
_PLAIN_ID = re.compile(r"(?=.*[0-9])[A-Za-z0-9_.:-]{1,64}|[a-z0-9]+(?:[_-][a-z0-9]+)+")
_TEXT = re.compile(
    r"(?:.*_)?(?:prompt|question|instruction|input|context|conversation|message|turns|text|content"
    r"|response|answer|output|completion|reference|solution|target|gold|expected|truth|comment"
    r"|explanation|rationale|reasoning|judgment|title|summary)s?(?:_?[ab]|_?[0-9]+)?"
)
_LONGEST_LABEL = 80
# A space, or a run of Thai, Lao, Burmese, Khmer, Japanese or Chinese, which are written with none.
_SEVERAL_WORDS = " |[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff]{4}"
_PERSON = "voter|user|worker|judge|annotator|participant|rater|respondent|visitor|session|account"
_PERSONAL = re.compile(
    _OWNER + rf"(?:(?:{_PERSON}|prolific|outside|external|assignment|employee|student|device)"
    r"_?(?:id|pid|uid|uuid|hash|name)|voter|user|worker|judge|annotator|participant|rater"
    r"|(?:first|last|full|sur|nick|display|real)?_?name|login|user_?agent"
    r"|(?:(?:access|auth|session|browser|invite|invitation|api)_)?token(?:_hash)?"
    r"|(?:.*_)?(?:e_?mail|ip|cookie|phone|telephone|address)(?:_?(?:address|addr|hash|number))?)"
)
_ADDRESS = (
    r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}|(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?::[0-9]+)?"
    r"|(?:[0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}|[0-9a-fA-F:]+::[0-9a-fA-F:]+"
)
_OURS = frozenset(
    "model_a model_b model winner voter prompt prompt_id response source llm_judge".split()  # noqa: SIM905
)


def is_held_out(attributes: Mapping[str, object]) -> bool:
    """Any mark but a plain no counts, so that an odd spelling errs on the side of secrecy."""
    return any(_MARK.fullmatch(name) and _says_yes(value) for name, value in attributes.items())


def _says_yes(value: object) -> bool:
    return not _NOT_HELD.fullmatch(str(value).strip())


def text_label(text_key: str) -> str:
    """An id that a prompt's text has in every arena."""
    return "p" + text_key[:14]


def hidden_label(label: str) -> str:
    """A votes file may give a prompt's text as its id. Only what is plainly an id is kept."""
    if _PLAIN_ID.fullmatch(label):
        return label
    return text_label(hashlib.sha256(label.encode()).hexdigest())


def held_out_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """The votes on a prompt that any row marks as held out."""
    held = np.zeros(len(frame), dtype=bool)
    for name in filter(_MARK.fullmatch, frame.columns):
        codes, marks = pd.factorize(frame[name])
        held |= np.array([*map(_says_yes, marks), False])[codes]
    if held.any() and "prompt" in frame:
        held |= frame["prompt"].isin(frame["prompt"][held].dropna().unique()).to_numpy()
    return held


def hide_held_out(frame: pd.DataFrame) -> pd.DataFrame:
    """The same votes, without the text of held-out prompts or anything written about them."""
    held = held_out_rows(frame)
    if not held.any():
        return frame
    frame = with_style_counts(frame)
    for name in frame.columns:
        if name == "prompt":
            labels = frame[name].astype("str")
            hidden = {label: hidden_label(label) for label in labels[held].dropna().unique()}
            frame[name] = labels.mask(held, labels.map(hidden)).astype("category")
        elif name not in _OURS - {"response"} and _gives_away(frame, name, held):
            frame[name] = frame[name].mask(held)
            if frame[name].dtype == "category":
                frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def is_about_prompt(name: str) -> bool:
    """Whether a column of this name marks a prompt or holds text that goes with one."""
    return bool(_MARK.fullmatch(name) or _TEXT.fullmatch(name))


def _gives_away(frame: pd.DataFrame, name: str, held: NDArray[np.bool_]) -> bool:
    """Text, unlike a label, is long, or is several words that go with one prompt alone."""
    cells = frame[name]
    if _TEXT.fullmatch(name):
        return True
    if cells.dtype.kind != "O" or _MARK.fullmatch(name):
        return False
    texts = _distinct(cells[held])
    phrases = texts[texts.str.contains(_SEVERAL_WORDS) & ~texts.isin(_distinct(cells[~held]))]
    if len(phrases) and "prompt" in frame:
        prompts = frame["prompt"][held].groupby(cells[held].astype("str")).nunique()
        phrases = phrases[phrases.map(prompts) <= 1]
    return bool(len(phrases) or (texts.str.len() > _LONGEST_LABEL).any())


def with_style_counts(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy in which style control no longer needs the responses themselves."""
    frame = frame.copy(deep=False)
    for side in "ab":
        missing = [name for name in STYLES if f"{name}_{side}" not in frame]
        if f"response_{side}" in frame and missing:
            codes, texts = pd.factorize(frame[f"response_{side}"].astype("str"))
            counts = np.array([*map(style_counts, texts), [np.nan] * len(STYLES)])[codes]
            for name in missing:
                frame[f"{name}_{side}"] = counts[:, STYLES.index(name)]
    return frame


def personal_columns(frame: pd.DataFrame) -> list[str]:
    """Those named like a person's id or address, and those that hold an email or IP address."""
    return [
        name
        for name in frame.columns
        if name not in _OURS and (_PERSONAL.fullmatch(name) or _holds_addresses(frame[name]))
    ]


def _holds_addresses(cells: pd.Series) -> bool:
    # Arrow matches in linear time, where ``re`` is quadratic in a run of colons.
    return cells.dtype.kind == "O" and bool(_distinct(cells).str.fullmatch(_ADDRESS).any())


def _distinct(cells: pd.Series) -> "pd.Series[str]":
    return pd.Series(cells.dropna().unique()).astype("str")
