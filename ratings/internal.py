"""What ``arena`` uses beyond the public names. Any of it may change in any release."""

from ratings._audit.finding import Finding
from ratings._audit.fragility import FLAGGED
from ratings._audit.voters import suspect_voters
from ratings._bradley_terry import fitted
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._note import Note
from ratings._plan.text import as_text
from ratings._sequential.verdict import PEEKING, verdict_beside
from ratings._style import STYLES, style_counts

__all__ = [
    "FLAGGED",
    "MIN_CLUSTERS",
    "PEEKING",
    "STYLES",
    "Finding",
    "Note",
    "as_text",
    "fitted",
    "style_counts",
    "suspect_voters",
    "verdict_beside",
]
