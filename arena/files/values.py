"""Cell parsers: a column of text as names, numbers, flags, counts or attributes.

Prolific's ``DATA_EXPIRED`` and ``CONSENT_REVOKED`` are empty in any attribute. With nothing to
settle the notation, ``1.250`` is read as 1.25 and ``1,250`` stays text.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.categories import sorted_categories
from arena.errors import ArenaError
from arena.files.options import MAX_COUNT, MAX_MODELS, MAX_NAME_LENGTH
from arena.files.table import Table
from arena.text import quoted
from ratings.internal import Note

_NUMBER = r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_MARKED_DIGITS = "[0-9][, '][0-9]"
NO_NUMBER = (
    *("na", "n/a", "nan", "null", "none", "-", "\u2013", "\u2014"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
_NAMING = r"(?:^|_)(?:id|uid|name|version|voter|worker|judge)(?:_[ab])?$|^model(?:_.)?$"
_TRUE, _FALSE = ("true", "yes", "y", "t", "1", "1.0"), ("false", "no", "n", "f", "0", "0.0")
PROLIFIC_REVOKED = r"CONSENT[_ ]REVOKED"
PROLIFIC_MISSING = rf"{PROLIFIC_REVOKED}|DATA[_ ]EXPIRED"


def labels(cells: "pd.Series[str]") -> pd.Categorical:
    """Names or ids without the spaces around them, as sorted categories. Empty is missing."""
    codes, distinct = pd.factorize(cells)
    names = pc.utf8_trim(pc.utf8_trim_whitespace(pa.array(distinct.array)), "\u200b\ufeff")
    if not _is_ascii(names):
        composed = (unicodedata.normalize("NFC", name) for name in names.to_pylist())
        names = pa.array([name.replace("\xa0", " ") for name in composed], names.type)
    return sorted_categories(pc.if_else(pc.equal(names, ""), None, names), codes)


def _is_ascii(texts: pa.Array) -> bool:
    return bool(pc.all(pc.string_is_ascii(texts), min_count=0).as_py())


def identifiers(cells: "pd.Series[str]") -> pd.Categorical:
    """Ids as labels. Whole numbers that were saved as 12.0 are the same ids as 12."""
    ids = labels(cells)
    spelled = ids.categories.str
    if spelled.endswith(".0").any() and spelled.fullmatch(r"[0-9]+(?:\.0)?").all():
        return labels(cells.str.strip().str.removesuffix(".0"))
    return ids


def map_categories(values: pd.Categorical, meaning: Callable[[str], int]) -> NDArray[np.int64]:
    """A number for each row, worked out once for each distinct text. Missing is -1."""
    meanings = np.array([*map(meaning, values.categories), -1], dtype=np.int64)
    return meanings.take(values.codes)


def model_names(table: Table, column: str) -> pd.Categorical:
    """Model names, from a column in which every row must have one."""
    names = labels(table.cells[column])
    fix = "Name the model, or remove the row."
    table.refuse(names.isna(), column, "is empty", fix, code="empty_cell")
    if len(names.categories) > MAX_MODELS:
        message = (
            f"{table.name}: column {table.heading(column)!r} has {len(names.categories):,} "
            f"different names, over the limit of {MAX_MODELS:,} models. Check that it holds the "
            "names of models."
        )
        raise ArenaError(message, code="too_many_models", file=table.name, column=column)
    odd = map_categories(
        names,
        lambda name: len(name) > MAX_NAME_LENGTH or bool(re.search(r"[\0-\x1f\x7f-\x9f]", name)),
    )
    fix = f"Use one line of at most {MAX_NAME_LENGTH} characters."
    table.refuse(odd, column, "has text that cannot be a model's name", fix, code="bad_model_name")
    return names


def refuse_lookalikes(
    table: Table, columns: dict[str, pd.Categorical], known: Iterable[str] = ()
) -> None:
    """Refuse model names that differ only in case or spacing: they may be one model or two."""
    known = set(known)
    every = known.union(*(names.categories.tolist() for names in columns.values()))
    if len(set(map(folded, every))) == len(every):
        return
    spellings = {folded(name): name for name in sorted(known)}
    for column, names in columns.items():
        for name in pd.Series(names).value_counts().index:
            other = spellings.setdefault(folded(name), name)
            if other != name and name not in known:
                fault = f"differs from {quoted(other)} only in letter case, spacing or a last mark"
                fix = "Spell one model one way, or give two models clearly different names."
                table.refuse(names == name, column, fault, fix, code="similar_model_names")


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".\ufffd").split())


def flags(table: Table, column: str, *, default: bool) -> NDArray[np.bool_]:
    """A column of true and false."""
    meanings = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
    values = map_categories(labels(table.cells[column]), lambda word: meanings.get(word.lower(), 2))
    fix = "Use true or false."
    table.refuse(values == 2, column, "is neither true nor false", fix, code="not_true_or_false")
    return np.where(values < 0, default, values == 1)


def numbers(values: pd.Categorical) -> NDArray[np.float64]:
    """The number in each row: NaN where there is none, and infinity where there is other text."""
    texts = pa.array(values.categories.array, pa.large_string())
    if not _is_ascii(texts) or pc.any(pc.match_substring_regex(texts, _MARKED_DIGITS)).as_py():
        texts = pa.array(_with_plain_digits(pd.Series(texts, dtype="str")))
    is_blank = pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER))
    is_number = pc.match_substring_regex(texts, f"^(?:{_NUMBER})$")
    parsed = pc.if_else(is_number, pc.utf8_ltrim(texts, "+"), pc.if_else(is_blank, "nan", "inf"))
    return np.asarray(np.append(parsed.cast(pa.float64()), np.nan)[values.codes])


def read_counts(table: Table, column: str) -> NDArray[np.int64]:
    """Numbers of votes, from a column in which every row must have one."""
    cells = table.cells[column].str.strip()
    # A count is whole, so 1,250 and 1.250 are both 1250; only 1,000 and 1.000 could also be one.
    grouped = cells.str.fullmatch("[1-9][0-9]{0,2}(?:[,.' \u00a0\u202f][0-9]{3})+")
    unclear = cells.str.fullmatch("[0-9]+[,.]000").to_numpy()
    counts = numbers(labels(cells.mask(grouped, cells.str.replace("[^0-9]", "", regex=True))))
    whole = (counts >= 0) & (counts <= MAX_COUNT) & (counts == np.round(counts))
    fix = f"Write a whole number from 0 to {MAX_COUNT}, in digits alone."
    table.refuse(~whole | unclear, column, "is not a plain number of votes", fix, code="bad_count")
    return counts.astype(np.int64)


def _with_plain_digits(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Undo a locale's digits, thousands and decimal commas, if just one reading fits them all."""
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFKC").str.replace("\u2212", "-", regex=False)
    if not texts.str.contains(_MARKED_DIGITS).any():
        return texts
    present = texts[~texts.str.lower().isin(NO_NUMBER)]
    readings = [
        texts.str.replace(f"[{group} ']", "", regex=True).str.replace(point, ".", regex=False)
        for group, point in ((",", "."), (".", ","))
        if present.str.fullmatch(
            f"[+-]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+)(?:[{point}][0-9]+)?"
        ).all()
    ]
    return readings[0] if readings and readings[0].equals(readings[-1]) else texts


def attribute(
    table: Table, column: str
) -> pd.Categorical | NDArray[np.float64] | NDArray[np.int64]:
    """An attribute column: numbers if it holds only those and no names or ids, or else text."""
    cells = table.cells[column]
    if re.search(_NAMING, column):
        return labels(cells)
    if (whole := _plain_integers(cells)) is not None:
        return whole
    values = labels(cells)
    if (withdrawn := values.categories.str.fullmatch(PROLIFIC_MISSING)).any():
        values = values.remove_categories(values.categories[withdrawn])
    parsed = numbers(_in_the_tables_notation(table, values))
    if np.isnan(parsed).all() or (np.abs(parsed) >= 2**53).any():
        return values
    return parsed.astype(np.int64) if (parsed == np.round(parsed)).all() else parsed


def _plain_integers(cells: "pd.Series[str]") -> NDArray[np.int64] | None:
    """A fast path for a column of whole numbers. None if any cell is something else."""
    texts = pa.array(cells)
    if cells.empty or texts.null_count or not pc.all(pc.ascii_is_decimal(texts)).as_py():
        return None
    widths = pc.binary_length(texts)
    if pc.max(widths).as_py() > 15:
        return None
    if pc.any(pc.and_(pc.greater(widths, 1), pc.starts_with(texts, "0"))).as_py():
        return None  # 007 is a code, not a number
    whole: NDArray[np.int64] = texts.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return whole if whole.flags.writeable else whole.copy()


def _in_the_tables_notation(table: Table, values: pd.Categorical) -> pd.Categorical:
    """Settle numbers such as 1.250 and 1,250 by the decimal mark of the table's other columns."""
    texts = pd.Series(values.categories, dtype="str")
    for mark in ".," if table.delimiter else "":
        grouped = f"-?(?:[0-9]{{1,3}}|[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}})"
        if texts.str.fullmatch(grouped).all() and texts.str.contains(mark, regex=False).any():
            if not (point := _decimal_mark(table)):
                break
            plain = texts.str.replace(mark, "." if mark == point else "", regex=False)
            return labels(pd.Series(plain.array.take(values.codes, allow_fill=True)).fillna(""))
    return values


def _decimal_mark(table: Table) -> str | None:
    """The decimal mark of the table's unambiguous columns of numbers, if they agree."""
    marks = set()
    for column, cells in table.cells.head(1000).items():
        if not re.search(_NAMING, str(column)) and cells.str.fullmatch("-?[0-9.,]*").all():
            fraction = "-?(?:0[{0}][0-9]+|[0-9]+[{0}](?:[0-9]{{1,2}}|[0-9]{{4,}}))"
            marks |= {mark for mark in ".," if cells.str.fullmatch(fraction.format(mark)).any()}
    if table.delimiter == "," and "," in marks:  # there, "1,2" may as well be a list
        return None
    return marks.pop() if len(marks) == 1 else None


def stray_text_notes(table: Table, column: str, values: Any) -> list[Note]:
    """A note for an attribute that would be numbers but for a few cells."""
    if not isinstance(values, pd.Categorical) or re.search(_NAMING, column):
        return []
    if len(values.categories) < 3 or pd.Series(values[:1000]).str.match("-?[0-9]").mean() < 0.5:
        return []
    parsed = numbers(values)
    stray = np.flatnonzero(np.isinf(parsed))
    if not 0 < len(stray) <= np.isfinite(parsed).sum() / 4:
        return []
    fact = (
        f"{table.name}: column {quoted(column)} is kept as text, because {quoted(values[stray[0]])}"
        f" on {table.place(int(stray[0]))} is not a number. Correct it or leave it empty."
    )
    return [Note(fact, code="text_among_numbers", file=table.name, column=column)]


def plain_values(values: Any) -> list[Any]:
    """A column as Python's own text and numbers, with None for what is missing."""
    column = pd.Series(values)
    return column.astype(object).where(column.notna(), None).tolist()
