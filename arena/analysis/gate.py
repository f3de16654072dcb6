"""The gate: whose votes decide it, its test, and the candidate's worst prompts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arena.analysis.anonymity import names_ids_or_text
from arena.analysis.assist import assisted_by, judges_beside, with_judge, with_judges_named
from arena.analysis.battles import BattleQuery, select_battles
from arena.analysis.columns import find_column, missing_label, nearest
from arena.analysis.fit import as_arena_errors, fit_arguments
from arena.analysis.gate_doubts import doubts
from arena.analysis.gate_prompts import SAME, Sameness, pool_of, uncovered
from arena.analysis.head_to_head import CATEGORY, outcome_marks, record_of, votes_on
from arena.analysis.leaderboard import counted_votes
from arena.analysis.prompts import PromptRow, prompt_page
from arena.analysis.query import VoteQuery, judged_by, llm_judges, select_votes
from arena.analysis.reweighting import with_weights
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.errors import ArenaError
from arena.files.columns import column_name
from arena.store import contestants
from arena.text import counted, listed
from arena.vote_set import VoteCounts, VoteSet, number_of_votes, vote_counts
from ratings.internal import MarginTest, Note, are_linked, margin_test, share_of_votes

WORST_PROMPTS = 5
_JUDGE_CHANGED = Note(
    "the judge has changed since it compared them; run `arena judge`", code="judge_changed"
)
_NOT_COMPARED = Note(
    "Nobody has compared the two.",
    code="not_compared",
    advice="`arena judge` asks an LLM judge, and `arena serve` asks people.",
)
_MAY_ASSIST = Note(
    "People's votes are left out.",
    code="people_left_out",
    advice="--assist NAME adds a judge's to people's, and --judges people takes theirs alone.",
)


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
    candidates_votes: int
    """How many of the counted votes are on the candidate. Earlier weeks' are counted too."""
    notes: tuple[Note, ...]
    simulated: bool
    criterion: str
    llm_judge: str
    """Who cast the votes, if an LLM cast any."""
    judge_alone: bool
    sameness: Sameness | None = None
    """Given if it passed for its identical answers."""
    missing: tuple[str, ...] = ()
    """The values of ``by`` that hold a pass back, as the votes do not cover them."""
    leans_behind: bool = False
    """Whether the votes, sure or not, put it beyond the margin."""
    set_aside: "GateResult | None" = None
    """People's result if the judge's stands, or the judge's if people's differs from it."""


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
    pair, everyone = (candidate, baseline), source.unselected()
    ranking, prompts = with_judges_named(ranking, everyone), pool_of(source, query, pair)

    def by_votes_of(who: str, assist: str | None = None) -> GateResult:
        settings = ranking.model_copy(update={"assist": assist})
        found = _result(source, replace(query, judges=who), settings, pair, by, prompts)
        return replace(found, notes=(*on_names, *found.notes))

    def links_pair(who: str) -> bool:
        """Whether their votes compare the two, directly or through other models."""
        votes = select_votes(source, replace(query, judges=who))
        with as_arena_errors():
            return are_linked(votes.frame, *pair)

    if chosen := query.judges or ranking.judges:
        return by_votes_of(chosen, ranking.assist)
    if ranking.assist:
        people = by_votes_of("people", ranking.assist)
        judge = by_votes_of(ranking.assist) if links_pair(ranking.assist) else None
        return _people_or_judge(people, judge) if judge and judge.test.state == "worse" else people
    linking = [*filter(links_pair, llm_judges(everyone.frame))]
    judges = [name for name in linking if name not in everyone.old_judges]
    if len(judges) == 1:
        judge = by_votes_of(judges[0])
        return _people_or_judge(by_votes_of("people"), judge) if links_pair("people") else judge
    people = by_votes_of("people")
    if people.sameness or links_pair("people"):
        return people
    if not linking:
        unasked = source.folder and not people.candidates_votes and not query.conditions
        return replace(people, notes=(*people.notes, _NOT_COMPARED)) if unasked else people
    if judges:
        raise ArenaError(
            f"No people have compared the two, and several LLM judges have: {listed(judges)}.",
            code="several_judges",
            advice="Choose one with --judges NAME.",
            judges=judges,
        )
    return replace(people, test=_held_back(people.test, _JUDGE_CHANGED))


def _people_or_judge(people: GateResult, judge: GateResult) -> GateResult:
    """People's result where they can tell, and else the judge's.

    People clear a category that the judge fails only by their own interval for it. The judge's pass
    does not stand against their doubt, or a judge that is too kind would pass in spite of them.
    """
    by_people, by_judge, margin = people.test, judge.test, people.ranking.margin
    cleared = {value for value, bounds in by_people.parts.items() if bounds.low > -margin}
    people_can_tell = by_people.state == "worse" or (
        by_people.state == "pass" and cleared >= {*by_judge.regressed}
    )
    if people_can_tell or (by_judge.state == "pass" and _in_doubt(people)):
        differs = by_judge.state not in ("undecided", by_people.state)
        return replace(people, set_aside=judge if differs else None)
    left_out = any(note.code == "llm_votes_left_out" for note in people.notes)
    hint = [_MAY_ASSIST] if left_out and by_judge.state == "undecided" else []
    return replace(judge, set_aside=people, notes=(*judge.notes, *hint))


def _in_doubt(people: GateResult) -> bool:
    """Whether they lean beyond the margin, or are enough to test and cannot rule that out."""
    overall, obstacle = people.test.overall, people.test.obstacle
    too_few = obstacle is not None and obstacle.code in ("few_votes", "few_prompts")
    reaches_margin = overall is not None and overall.low <= -people.ranking.margin
    return people.leans_behind or (reaches_margin and not too_few)


def _held_back(test: MarginTest, doubt: Note) -> MarginTest:
    return replace(test, state="undecided", obstacle=doubt, votes_needed=None, limit=None)


def _result(
    source: VoteSource,
    query: VoteQuery,
    ranking: Ranking,
    pair: tuple[str, str],
    by: str | None,
    prompts: pd.DataFrame,
) -> GateResult:
    """By the votes of ``query.judges``. ``prompts`` are those of ``pool_of``."""
    (candidate, baseline), votes = pair, select_votes(source, query)
    others = _others_votes(source, query, votes)
    unused = [] if ranking.assist else judges_beside(votes)
    votes, style, weighting = counted_votes(
        assisted_by(votes, ranking.assist), ranking, source.config.population
    )
    column = _column_to_test(votes.frame, by)
    options = with_weights(ranking, weighting)
    with as_arena_errors():
        frame, arguments = fit_arguments(votes.frame, options, style)
        frame, arguments["assist"] = with_judge(frame, votes.judged), ranking.assist
        test = margin_test(
            frame, candidate, baseline, margin=ranking.margin, by=column, **arguments
        )
    own = _between(votes.frame, candidate, baseline)
    leans_behind = _leans_behind(test, own, candidate, ranking.margin)
    test, sameness = _with_sameness(test, prompts, ranking)
    everyones = pd.concat([votes.frame, *others])
    column = column or (column_name(by) if by else CATEGORY)
    deciding, everyones = votes_on(votes.frame, candidate), votes_on(everyones, candidate)
    missing, small = uncovered(column, deciding, everyones, prompts, test.parts)
    column = column if column in votes.frame or missing or small else None
    test = replace(test, untested=tuple(sorted({*test.untested, *missing, *small})))
    doubt = next(doubts(source, own, pair, test, ranking.margin), None)
    if not doubt and missing and not test.obstacle:
        doubt = Note("the votes miss some of the prompts", code="parts_missing", values=missing)
    if doubt and test.state != "worse":
        test, sameness = _held_back(test, doubt), None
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
        number_of_votes(deciding),
        tuple(_notes(votes, test, column, judge_alone, unused)),
        votes.simulated,
        votes.criterion,
        judged_by(votes.frame),
        judge_alone,
        sameness,
        tuple(missing),
        leans_behind,
    )


def _column_to_test(frame: pd.DataFrame, by: str | None) -> str | None:
    """The attribute whose values are each tested alone: ``by``, or else any category."""
    if by is None or not len(frame):
        return CATEGORY if CATEGORY in frame else None
    column = find_column(frame, by, "to test by")
    if names_ids_or_text(column):
        fact = f"The gate's result gets posted, and {column!r} holds ids or free text."
        advice = "Test by an attribute, such as category."
        raise ArenaError(fact, code="not_an_attribute", advice=advice, column=column)
    return column


def _others_votes(source: VoteSource, query: VoteQuery, votes: VoteSet) -> list[pd.DataFrame]:
    """The votes that pass the same filters, by those who do not decide."""
    if votes.judged is not None:
        return [votes.judged]
    if not llm_judges(votes.frame):
        return []
    others = select_votes(source, replace(query, judges="all", every_metric=True)).frame
    return [others[others["llm_judge"].isna()]]


def _with_sameness(
    test: MarginTest, prompts: pd.DataFrame, ranking: Ranking
) -> tuple[MarginTest, Sameness | None]:
    """Where the votes cannot tell, identical answers may: even if it lost on all the others."""
    found, alpha = Sameness(int(prompts[SAME].sum()), len(prompts)), 1 - ranking.confidence
    if test.state != "undecided" or not found.same:
        return test, None
    if found.least_share(alpha) > (line := float(share_of_votes(-ranking.margin, test.cut_points))):
        return MarginTest("pass", parts=test.parts, cut_points=test.cut_points), found
    if found.same == found.prompts and 0 < line < 0.5:
        fact = f"the answers are identical, but on only {counted(found.same, 'prompt')}, and a "
        fact += f"pass at this margin takes {found.needed(line, alpha):,}"
        return _held_back(test, Note(fact, code="few_identical", prompts=found.same)), None
    return test, None


def _leans_behind(test: MarginTest, own: pd.DataFrame, candidate: str, margin: float) -> bool:
    if test.overall:
        return test.overall.gap < -margin or bool(test.suspect)
    if own.empty:
        return False
    return bool(record_of(own, candidate).win_rate < share_of_votes(-margin, {}))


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


def _between(frame: pd.DataFrame, candidate: str, baseline: str) -> pd.DataFrame:
    """The votes between the two, or all of the candidate's if they never met."""
    own = votes_on(frame, candidate)
    return met if len(met := votes_on(own, baseline)) else own


def _worst_prompts(
    source: VoteSource, query: VoteQuery, own: pd.DataFrame, candidate: str
) -> list[PromptRow]:
    """Where it lost more than it won. These get posted, so none is held out or typed by a user."""
    if own.empty or "prompt" not in own:
        return []
    marks = outcome_marks(own, candidate)
    lead = pd.Series(vote_counts(own) * (marks["won"].astype(int) - marks["lost"]), own.index)
    if not len(rows := own.index[lead.groupby(own["prompt"]).transform("sum") < 0]):
        return []
    found = select_battles(source, BattleQuery(query, candidate), public=False)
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
