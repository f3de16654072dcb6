"""Results as HTML for a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

from ratings._note import Note, source_notes
from ratings._text import printable


def as_html(
    conclusion: str,
    parts: Iterable[str | tuple[str, pd.DataFrame]],
    notes: Sequence[Note],
    form: str = ".0f",
) -> str:
    """The conclusion, any warning on who voted, the ``parts``, and the other notes.

    A part is a paragraph, or a title and a table, whose floats are written in ``form``.
    """
    warnings = source_notes(notes)
    html = [f"<p><strong>{_text(conclusion)}</strong></p>"]
    html += [f"<p><em>{_text(note)}</em></p>" for note in warnings]
    html += [f"<p>{_text(p)}</p>" if isinstance(p, str) else _table(*p, form) for p in parts]
    said = {note.code for note in warnings}
    if items := "".join(f"<li>{_text(note)}</li>" for note in notes if note.code not in said):
        html.append(f"<ul>{items}</ul>")
    # These classes stop notebooks from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'


def _text(text: str) -> str:
    return escape(printable(text), quote=False)


def _table(title: str, table: pd.DataFrame, form: str) -> str:
    if table.empty:
        return ""
    shown, named = printable_table(table, form), not isinstance(table.index, pd.RangeIndex)
    return f"<p>{_text(title)}</p>{shown.to_html(index=named, index_names=False, border=0)}"


def printable_table(table: pd.DataFrame, form: str) -> pd.DataFrame:
    """The table as text without control characters, with its floats written in ``form``."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else format(value, form)
        return printable(value)

    return table.map(cell).rename(index=printable, columns=printable)
