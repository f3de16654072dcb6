"""The gate: whose votes decide it, its test, and the candidate's worst prompts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arena.analysis.anonymity import names_ids_or_text
from arena.analysis.assist import assisted_by, judges_beside, with_judge
from arena.analysis.battles import BattleQuery, outcome_marks, select_battles
from arena.analysis.columns import find_column, missing_label, nearest
from arena.analysis.fit import WEIGHT, as_arena_errors, fit_arguments
from arena.analysis.gate_doubts import doubts
from arena.analysis.head_to_head import CATEGORY
from arena.analysis.leaderboard import counted_votes
from arena.analysis.prompts import PromptRow, prompt_page
from arena.analysis.query import VoteQuery, judged_by, llm_judges, select_votes
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.errors import ArenaError
from arena.store import contestants
from arena.text import listed
from arena.vote_set import VoteCounts, VoteSet, vote_counts
from ratings.internal import MarginTest, Note, are_linked, margin_test

WORST_PROMPTS = 5


@dataclass(frozen=True)
class GateResult:
    candidate: str
    baseline: str
    """These two are named as in the votes, with any version."""
    test: MarginTest
    ranking: Ranking
    by: str | None
    worst: list[PromptRow]
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    criterion: str
    llm_judge: str
    """Who cast the votes, if an LLM cast any."""
    judge_alone: bool


def gate_votes(
    source: VoteSource,
    query: VoteQuery,
    ranking: Ranking,
    candidate: str,
    baseline: str,
    by: str | None = None,
) -> GateResult:
    """Test the gap that ``arena rank`` would fit, overall and for each ``by`` or category."""
    ranking = ranking.model_copy(update={"method": "bt", "anchor": None}).with_intervals()
    candidate, baseline, on_names = _contestants(source, candidate, baseline)
    query = replace(query, judges=_whose_votes(source, query, ranking, candidate, baseline))
    votes = select_votes(source, query)
    unused = [] if ranking.assist else judges_beside(votes)
    votes, style, weighting = counted_votes(
        assisted_by(votes, ranking.assist), ranking, source.config.population
    )
    column = CATEGORY if CATEGORY in votes.frame else None
    if by is not None and len(votes.frame):
        column = find_column(votes.frame, by, "to test by")
        if names_ids_or_text(column):
            fact = f"The gate's result gets posted, and {column!r} holds ids or free text."
            advice = "Test by an attribute, such as category."
            raise ArenaError(fact, code="not_an_attribute", advice=advice, column=column)
    options = ranking.model_copy(update={"weights": WEIGHT}) if weighting else ranking
    with as_arena_errors():
        frame, arguments = fit_arguments(votes.frame, options, style)
        frame, arguments["assist"] = with_judge(frame, votes.judged), ranking.assist
        test = margin_test(
            frame, candidate, baseline, margin=ranking.margin, by=column, **arguments
        )
    own = _between(votes.frame, candidate, baseline)
    doubt = next(doubts(source, own, (candidate, baseline), test, ranking.margin), None)
    if doubt and test.state != "worse":
        test = replace(test, state="undecided", obstacle=doubt, votes_needed=None, limit=None)
    if column and test.regressed:
        own = own[own[column].astype("str").fillna("").isin(test.regressed)]
    judge_alone = bool(
        len(votes.frame) and "llm_judge" in frame and frame["llm_judge"].notna().all()
    )
    return GateResult(
        candidate,
        baseline,
        test,
        ranking,
        column,
        _worst_prompts(source, query, own, candidate),
        votes.counts,
        (*on_names, *_notes(votes, test, column, judge_alone, unused)),
        votes.simulated,
        votes.criterion,
        judged_by(votes.frame),
        judge_alone,
    )


def _contestants(source: VoteSource, candidate: str, baseline: str) -> tuple[str, str, list[Note]]:
    """A retired name means its current version, or old votes would pass a changed model."""
    stored, frame, aliases = [], source.unselected().frame, source.config.aliases
    if source.folder:
        with source.folder.db.read() as connection:
            stored = contestants.all_contestants(connection)
    voted = [name for side in ("model_a", "model_b") for name in frame[side].unique()]
    known = sorted({aliases.get(n, n) for n in (*voted, *(one.name for one in stored))})
    retired = source.retired_models()
    found, notes = list[str](), []
    for typed in (candidate, baseline):
        name = typed if typed in known else typed.removesuffix(" (v1)")
        current = contestants.current_version(contestants.versions(stored, typed))
        if typed in retired and current and current.name not in (candidate, baseline, *found):
            name = current.name
        if (name := aliases.get(name, name)) not in known:
            fact = f"There is no model {typed[:200]!r}.{nearest(typed, known)}"
            fact += f" The models are {listed(known)}." if known else " There are none yet."
            raise ArenaError(fact, code="unknown_model", model=typed)
        found.append(name)
    if found[0] == found[1]:
        fact = f"The candidate and the baseline are both {found[0]!r}. Choose two different models."
        raise ArenaError(fact, code="same_model", model=found[0])
    if f"{candidate} (v2)" in {*known} - retired - {*found}:
        said = f"The votes name later versions of {candidate!r} too. This is about the first."
        notes.append(Note(said, code="later_versions", model=candidate))
    return found[0], found[1], notes


def _whose_votes(
    source: VoteSource, query: VoteQuery, ranking: Ranking, candidate: str, baseline: str
) -> str | None:
    """Those that were asked for, or people's if they link the two, or else a lone judge's."""
    if chosen := query.judges or ranking.judges or (ranking.assist and "people"):
        return chosen
    judges = llm_judges(source.unselected().frame)

    def link(who: str) -> bool:
        votes = select_votes(source, replace(query, judges=who))
        with as_arena_errors():
            return are_linked(votes.frame, candidate, baseline)

    if not judges or link("people"):
        return "people"
    if len(judges := [*filter(link, judges)]) > 1:
        raise ArenaError(
            f"No people have compared the two, and several LLM judges have: {listed(judges)}.",
            code="several_judges",
            advice="Choose one with --judges NAME.",
            judges=judges,
        )
    return judges[0] if judges else "people"


def _between(frame: pd.DataFrame, candidate: str, baseline: str) -> pd.DataFrame:
    """The votes between the two, or all of the candidate's if they never met."""
    own = frame[(frame["model_a"] == candidate) | (frame["model_b"] == candidate)]
    met = (own["model_a"] == baseline) | (own["model_b"] == baseline)
    return own[met] if met.any() else own


def _worst_prompts(
    source: VoteSource, query: VoteQuery, own: pd.DataFrame, candidate: str
) -> list[PromptRow]:
    """Where it lost more than it won. These get posted, so none is held out or typed by a user."""
    if own.empty or "prompt" not in own:
        return []
    wanted = BattleQuery(query, candidate)
    marks = outcome_marks(own, wanted)
    lead = pd.Series(vote_counts(own) * (marks["won"].astype(int) - marks["lost"]), own.index)
    if not len(rows := own.index[lead.groupby(own["prompt"]).transform("sum") < 0]):
        return []
    found = select_battles(source, wanted, public=False)
    return prompt_page(found.only(np.isin(found.rows, rows) & ~found.typed())).rows[:WORST_PROMPTS]


def _notes(
    votes: VoteSet, test: MarginTest, by: str | None, judge_alone: bool, judges: list[str]
) -> list[Note]:
    """Without those that the sentence makes needless. ``judges`` are unused."""
    notes = [
        note
        for note in (*votes.notes, *test.notes)
        if note.code != "simulated_votes"
        and not (
            judge_alone and (note.values.get("column") == "voter" or note.code == "no_voter_column")
        )
    ]
    if test.state == "undecided" and judges:
        advice = "--assist NAME adds a judge's to people's, and --judges NAME takes them alone."
        said = f"Votes by an LLM judge ({listed(judges)}) are left out."
        notes.append(Note(said, code="llm_votes_left_out", advice=advice, judges=judges))
    if by and test.untested:
        values = [value or missing_label(by) for value in test.untested]
        said = f"Not tested alone, for too few prompts or voters: {by} {listed(values)}."
        notes.append(Note(said, code="parts_untested", column=by, values=values))
    if test.overall and test.overall.prompts is None:
        said = "The votes name no prompts, so each is taken to be on a prompt of its own."
        notes.append(Note(said, code="no_prompt_column"))
    return notes
