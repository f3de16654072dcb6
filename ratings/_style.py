"""Style control: response length and Markdown as covariates, as Chatbot Arena defines them.

Length is in characters, and Markdown inside fenced code is not counted. A feature is 0 where both
counts are 0. Without texts, only the features that have counts are returned.
"""

import re

import numpy as np
import pandas as pd

from ratings._data.columns import as_floats, column, refuse_rows
from ratings._errors import RatingsError
from ratings._scale import Floats

STYLES = ("length", "headers", "lists", "bold")

_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_MARKS = (
    re.compile(r"^ {0,3}#{1,6}[ \t]", re.MULTILINE),
    re.compile(r"^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]", re.MULTILINE),
    re.compile(r"\*\*[^*\s][^*\n]*\*\*|__[^_\s][^_\n]*__"),
)


def style_counts(text: str) -> tuple[int, ...]:
    """A number for each of ``STYLES``: characters, then marks outside blocks of code."""
    prose = _CODE.sub("", text)
    return len(text.strip()), *(len(mark.findall(prose)) for mark in _MARKS)


def style_features(votes: pd.DataFrame) -> pd.DataFrame:
    """How side A differs from side B in ``length``, ``headers``, ``lists`` and ``bold``.

    Each is (a - b) / (a + b), scaled to a root mean square of one. None is centred, so swapping
    sides only changes its sign. Join them to the votes and name them as ``controls``.

    Args:
        votes: With counts in pairs of columns such as ``length_a`` and ``length_b``, or texts in
            ``response_a`` and ``response_b``. A row with neither gets NaN.

    Raises:
        RatingsError: There are no counts and no texts.
    """
    if not isinstance(votes, pd.DataFrame):
        raise RatingsError(
            f"votes must be a DataFrame, not {type(votes).__name__}.",
            code="not_a_frame",
            given=type(votes).__name__,
        )
    sides = counts_by_side(votes)
    if not sides:
        raise RatingsError(
            "Style control needs the responses, and these votes have none. Add their text as "
            "response_a and response_b, or counts such as length_a and length_b.",
            code="no_responses",
        )
    count = as_floats(votes["count"]) if "count" in votes else np.ones(len(votes))
    features = {name: _contrast(a, b, count) for name, (a, b) in sides.items()}
    return pd.DataFrame(features, index=votes.index, copy=False)


def counts_by_side(votes: pd.DataFrame) -> dict[str, tuple[Floats, Floats]]:
    """Those of ``STYLES`` that the votes give, as counts or as texts, for sides A and B."""
    sides = {
        name: (_counts_given(votes, f"{name}_a"), _counts_given(votes, f"{name}_b"))
        for name in STYLES
        if f"{name}_a" in votes and f"{name}_b" in votes
    }
    if len(sides) < len(STYLES) and "response_a" in votes and "response_b" in votes:
        a, b = _counts_from_texts(votes, "response_a"), _counts_from_texts(votes, "response_b")
        sides = dict(zip(STYLES, zip(a, b, strict=True), strict=True)) | sides
    return sides


def _counts_given(votes: pd.DataFrame, name: str) -> Floats:
    cells = column(votes, name)
    values = as_floats(cells)
    bad = cells.notna().to_numpy() & ~(np.isfinite(values) & (values >= 0))
    refuse_rows(
        cells,
        bad,
        "something other than a count",
        "Use numbers of 0 or more.",
        code="invalid_style_count",
    )
    return values


def _counts_from_texts(votes: pd.DataFrame, name: str) -> Floats:
    """Style counts of a column of texts, as styles by rows. Each distinct text is read once."""
    codes, texts = pd.factorize(column(votes, name).astype("str"))
    counts = np.array([*map(style_counts, texts), [np.nan] * len(STYLES)], dtype=float)
    return counts[codes].T


def _contrast(a: Floats, b: Floats, count: Floats) -> Floats:
    total = a + b
    contrast: Floats = (a - b) / np.where(total == 0, 1, total)
    known = ~np.isnan(contrast)
    squares = float(count[known] @ contrast[known] ** 2)
    return contrast / np.sqrt(squares / count[known].sum()) if squares > 0 else contrast
