"""What ``arena`` uses beyond the public names. Any of it may change in any release."""

from ratings._audit.bursts import VOTER_BURST, voter_burst
from ratings._audit.fragility import WITHOUT_FLAGGED_VOTERS
from ratings._audit.voters import suspect_voters
from ratings._bradley_terry import fit_bradley_terry
from ratings._data.columns import pooled_notes
from ratings._data.encode import check_model_names
from ratings._groups.profile import ModelProfiles, profile_models, slice_names, slices_in_words
from ratings._history import MOST_LINES, N_POINTS, fit_history, summary_table, time_labels
from ratings._inference.clusters import MIN_CLUSTERS
from ratings._inference.covariance import MIN_MODEL_VOTES
from ratings._leaderboard import share_of_votes
from ratings._note import Note
from ratings._plan.text import plan_as_text
from ratings._plots.style import BAR, INK, add_grid, add_warnings, short_name
from ratings._sequential.margin_test import (
    MIN_PROMPTS,
    GapBounds,
    MarginTest,
    are_linked,
    margin_test,
)
from ratings._sequential.verdict import PEEKING, verdict_from_fit
from ratings._style import STYLES, style_counts
from ratings._text import MISSING, OTHER, listed
from ratings._voter_favourites import MOST_MODELS, Favourites, voters_rating_first

__all__ = [
    "BAR",
    "INK",
    "MIN_CLUSTERS",
    "MIN_MODEL_VOTES",
    "MIN_PROMPTS",
    "MISSING",
    "MOST_LINES",
    "MOST_MODELS",
    "N_POINTS",
    "OTHER",
    "PEEKING",
    "STYLES",
    "VOTER_BURST",
    "WITHOUT_FLAGGED_VOTERS",
    "Favourites",
    "GapBounds",
    "MarginTest",
    "ModelProfiles",
    "Note",
    "add_grid",
    "add_warnings",
    "are_linked",
    "check_model_names",
    "fit_bradley_terry",
    "fit_history",
    "listed",
    "margin_test",
    "plan_as_text",
    "pooled_notes",
    "profile_models",
    "share_of_votes",
    "short_name",
    "slice_names",
    "slices_in_words",
    "style_counts",
    "summary_table",
    "suspect_voters",
    "time_labels",
    "verdict_from_fit",
    "voter_burst",
    "voters_rating_first",
]
