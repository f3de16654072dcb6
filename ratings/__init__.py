"""Ratings from pairwise votes, with intervals that allow for repeated voters and prompts.

The names in ``__all__`` are public. Everything else may change in any release.
"""

from ratings._agreement.run import Agreement, agreement
from ratings._audit import Audit, Finding, audit
from ratings._bradley_terry import bradley_terry
from ratings._camps.result import Camps
from ratings._camps.search import find_camps
from ratings._criteria import CriteriaComparison, compare_criteria
from ratings._elo.online import elo
from ratings._errors import RatingsError
from ratings._groups import GroupComparison, GroupSearch, ModelProfile, compare_groups, find_groups
from ratings._history import History, history
from ratings._leaderboard import Leaderboard
from ratings._pair_selection import suggest_pairs
from ratings._plan.sample_size import Plan, plan
from ratings._reweight import reweight
from ratings._sequential.result import Verdict
from ratings._sequential.verdict import verdict
from ratings._simulate import simulate
from ratings._style import style_features

__all__ = [
    "Agreement",
    "Audit",
    "Camps",
    "CriteriaComparison",
    "Finding",
    "GroupComparison",
    "GroupSearch",
    "History",
    "Leaderboard",
    "ModelProfile",
    "Plan",
    "RatingsError",
    "Verdict",
    "agreement",
    "audit",
    "bradley_terry",
    "compare_criteria",
    "compare_groups",
    "elo",
    "find_camps",
    "find_groups",
    "history",
    "plan",
    "reweight",
    "simulate",
    "style_features",
    "suggest_pairs",
    "verdict",
]
