"""Results about groups as terminal text."""

from collections.abc import Sequence

import pandas as pd

from ratings._notebook import printable_table
from ratings._text import printable


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def as_text(title: str, tables: Sequence[pd.DataFrame], form: str, remarks: Sequence[str]) -> str:
    shown = [printable_table(t, form).to_string(index_names=False) for t in tables if len(t)]
    return "\n\n".join([printable(title), *shown, "\n".join(map(printable, remarks))])
