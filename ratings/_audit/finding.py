"""What one check of an audit found."""

from dataclasses import dataclass

import pandas as pd

from ratings._note import Note


@dataclass(frozen=True, eq=False)
class Finding:
    """The outcome of one check.

    Attributes:
        name: What was checked.
        status: "flagged", "clear" or "not checked".
        sentence: The outcome in plain words with its key figures, or what would allow the check.
        evidence: The table behind the sentence; it may be empty.
    """

    name: str
    status: str
    sentence: Note
    evidence: pd.DataFrame
