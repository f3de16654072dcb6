"""Results about groups as terminal text."""

from collections.abc import Sequence

import pandas as pd

from ratings._text import printable


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def as_text(title: str, tables: Sequence[pd.DataFrame], form: str, remarks: Sequence[str]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else format(value, form)
        return printable(value)

    shown = [
        table.map(cell).rename(index=printable, columns=printable).to_string(index_names=False)
        for table in tables
        if len(table)
    ]
    return "\n\n".join([printable(title), *shown, "\n".join(map(printable, remarks))])
