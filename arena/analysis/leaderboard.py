"""The leaderboard of selected votes, with all that a reader must be told beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import pandas as pd

from arena.analysis.assist import assisted_by, with_judges_named
from arena.analysis.first_place import agreeing, burst_warnings, favourites
from arena.analysis.fit import fit, has_strengths, with_style, without_zero_weights
from arena.analysis.head_to_head import HeadToHead
from arena.analysis.model_stats import CallStats, call_stats
from arena.analysis.planned_size import planned_size
from arena.analysis.query import judged_by, label_if_llm_judged, label_with_criterion
from arena.analysis.reweighting import Population, Weighting, reweighted, with_weights
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.vote_set import VoteCounts, VoteSet
from ratings import CriteriaComparison, Leaderboard, Verdict
from ratings.internal import Favourites, Note, share_of_votes

METHODS = MappingProxyType({"bt": "Bradley-Terry", "elo": "Elo"})

_OPEN_ACCESS = Note("Access was open, so one person could vote as several.", code="open_access")
_NOT_GRADED = Note(
    "The ratings use who won each vote, not by how much.",
    code="strengths_unused",
    advice="To use both, add --graded.",
)
_COLUMNS = (
    *("rating", "low", "high", "rank", "rank_best", "rank_worst", "overlaps"),
    *("votes", "wins", "losses", "ties", "both_bad", "component"),
)


@dataclass(frozen=True)
class CriteriaResult:
    """Each criterion's own result, the deciding one first, and where they disagree."""

    boards: Mapping[str, "RankingResult"]
    questions: Mapping[str, str]
    """What an arena now asks for each. A file does not say."""
    comparison: CriteriaComparison


@dataclass(frozen=True)
class RankingResult:
    """A leaderboard with its account of votes and notes. It exists even with nothing to rank."""

    leaderboard: Leaderboard | None
    """``None`` when no vote counts."""
    ranking: Ranking
    """The settings that took effect."""
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    head_to_head: HeadToHead
    without_style: Leaderboard | None = None
    """With style control: the ratings that the same votes give without it."""
    weighting: Weighting | None = None
    call_stats: tuple[CallStats, ...] = ()
    retired: frozenset[str] = frozenset()
    llm_judge: str = ""
    """Who cast the votes, if an LLM cast any."""
    verdict: Verdict | None = None
    """``None`` without votes, without intervals, and for Elo, whose intervals promise nothing."""
    collecting: bool = False
    filtered: bool = False
    """These two are copied from the ``VoteSet``."""
    from_file: bool = False
    planned_votes: int | None = None
    """The planned size that the verdict was given."""
    finished: bool = False
    """Whether the final look has been taken: at least the planned votes count."""
    votes_left: int | None = None
    """How many more votes the arena can take; ``None`` if no limit is known."""

    favourites: Favourites | None = None
    """How many voters rate the verdict's pick first, if that may be said."""
    fixed: tuple[str, ...] = ()
    """Of ``voter`` and ``prompt``, those that the result is about alone, not others like them."""
    criterion: str = ""
    """What the votes are on, where there is a choice of criteria."""
    narrowed: bool = False
    """Whether a filter chose the votes by more than their criterion."""
    criteria: CriteriaResult | None = None

    @property
    def method_name(self) -> str:
        name = f"{'graded ' * self.ranking.graded}{METHODS[self.ranking.method]}"
        return f"Judge-assisted {name}" if self.assistance else name[0].upper() + name[1:]

    @property
    def assistance(self) -> Note | None:
        """What the judge that assists did, if one does."""
        return next((note for note in self.notes if note.code == "assisted"), None)

    @property
    def cut_points(self) -> Mapping[int, float]:
        return self.leaderboard.cut_points if self.leaderboard else {}

    def win_share(self, gap: float) -> float:
        """The share of votes that a lead of so many points wins, on this board's scale."""
        return float(share_of_votes(gap, self.cut_points))

    @property
    def has_no_deciding_criterion(self) -> bool:
        """Whether votes count, but only on criteria that each have a board of their own."""
        return bool(not self.leaderboard and self.counts.counted)

    @property
    def conclusion(self) -> str:
        if self.leaderboard:
            said = label_with_criterion(self.leaderboard.conclusion, self.criterion)
            return label_if_llm_judged(said, self.llm_judge)
        if self.has_no_deciding_criterion:
            return "No criterion is the overall one, so there is no verdict until you choose one."
        if self.criteria:
            return label_with_criterion("there is nothing to rank yet.", self.criterion)
        return f"{self.counts.why_none}, so there is nothing to rank."

    @property
    def table(self) -> pd.DataFrame:
        if not self.leaderboard:
            return pd.DataFrame(columns=list(_COLUMNS))
        table = self.leaderboard.table
        if (retired := table.index.isin(self.retired)).any():
            table = table.assign(retired=retired)
        if not self.without_style:
            return table
        plain = self.without_style.table[["rating", "rank"]].add_suffix("_without_style")
        return table.join(plain)

    def share(self, outcome: str) -> float | None:
        """The share of counted votes that were ``ties``, or ``both_bad``."""
        if not self.leaderboard:
            return None
        return float(self.leaderboard.table[outcome].sum() / self.leaderboard.table["votes"].sum())

    @property
    def effects(self) -> pd.DataFrame:
        return self.leaderboard.effects if self.leaderboard else pd.DataFrame()

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.leaderboard.settings if self.leaderboard else {}


def counted_votes(
    votes: VoteSet, ranking: Ranking, population: Population | None
) -> tuple[VoteSet, pd.DataFrame | None, Weighting | None]:
    """The votes that a board with these settings counts, with any style features and weighting."""
    style = weighting = None
    if ranking.style and len(votes.frame):
        votes, style = with_style(votes)
    if len(votes.frame):
        votes = without_zero_weights(votes, ranking)
    if (ranking.reweight or ranking.per_voter) and len(votes.frame):
        votes, weighting = reweighted(votes, ranking, population or {})
    return votes, style, weighting


def rank_votes(
    votes: VoteSet, ranking: Ranking, population: Population | None = None
) -> RankingResult:
    """Fit the votes that ``select_votes`` gave. ``population`` is what reweighting aims at."""
    ignored, ranking = ranking.ignored(), ranking.effective()
    votes, ranking = assisted_by(votes, ranking.assist), with_judges_named(ranking, votes)
    votes, style, weighting = counted_votes(votes, ranking, population)
    options = with_weights(ranking, weighting)
    leaderboard = verdict = without_style = None
    planned, on_the_plan = planned_size(votes)
    if votes.counts.counted:
        # A study counts votes as it stored them, or a later import of old ones would come first.
        leaderboard, verdict = fit(
            votes.frame,
            options,
            style,
            planned,
            files=votes.study.imports if votes.collecting or votes.study.stored else None,
            open_access=votes.study.open_access,
            judged=votes.judged,
        )
        leaderboard = agreeing(leaderboard, verdict)
    if leaderboard and ranking.style:
        quick = options.model_copy(update={"resamples": 0})
        without_style, _ = fit(votes.frame, quick, judged=votes.judged)
    notes = [*dict.fromkeys([*votes.notes, *(leaderboard.notes if leaderboard else ())])]
    notes += [*burst_warnings(verdict), *on_the_plan] if verdict else []
    notes += [_OPEN_ACCESS] if leaderboard and votes.collecting and votes.study.open_access else []
    if ranking.method == "bt" and not ranking.graded and has_strengths(votes.frame):
        notes.append(_NOT_GRADED)
    if ignored:
        said = f"Elo does not use these settings: {', '.join(ignored)}."
        notes.append(Note(said, code="ignored_settings", settings=ignored))
    too_few = {note.values["noun"] for note in notes if note.code == "fixed_clusters"}
    return RankingResult(
        leaderboard=leaderboard,
        ranking=ranking,
        counts=votes.counts,
        notes=tuple(notes),
        simulated=votes.simulated,
        head_to_head=HeadToHead.of(votes),
        without_style=without_style,
        weighting=weighting,
        llm_judge=judged_by(votes.frame),
        verdict=verdict,
        favourites=favourites(votes, leaderboard, verdict) if leaderboard and verdict else None,
        fixed=tuple(
            noun
            for noun in ("voter", "prompt")
            if noun in votes.frame and (noun in too_few or not ranking.resamples_by(noun))
        ),
        collecting=votes.collecting,
        filtered=votes.filtered,
        from_file=votes.battle_ids is None,
        planned_votes=planned,
        finished=planned is not None and votes.counts.counted >= planned,
        votes_left=votes.study.votes_left,
        criterion=votes.criterion,
        narrowed=votes.narrowed,
    )


def with_call_stats(board: RankingResult, source: VoteSource, *, public: bool) -> RankingResult:
    """``board`` with the statistics of the arena's calls, and with its retired models marked."""
    place = {model: number for number, model in enumerate(board.table.index)}
    stats = sorted(call_stats(source, public=public), key=lambda s: place.get(s.model, len(place)))
    return replace(board, call_stats=tuple(stats), retired=source.retired_models())
