"""Agreement among an arena's or a file's raters, for the operator or for readers."""

from dataclasses import dataclass, field, replace

import pandas as pd

import ratings
from arena.analysis.fit import as_arena_errors
from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import VoteSource
from arena.errors import ArenaError
from arena.vote_set import VoteCounts, VoteSet
from ratings.internal import Note

_MORE_OVERLAP = "Set votes_per_item under [study] to show each item to several voters."
_NAME_ITEMS = "Votes are matched by their item column, or else by their prompt and two models."


@dataclass(frozen=True, eq=False)
class AgreementResult:
    conclusion: Note
    table: pd.DataFrame
    """As ``ratings.Agreement.table``. It has no rows if no vote counts."""
    counts: VoteCounts
    notes: tuple[Note, ...]
    simulated: bool
    confidence: float
    judges: pd.DataFrame = field(default_factory=pd.DataFrame)
    biases: pd.DataFrame = field(default_factory=pd.DataFrame)
    """These two are those of ``ratings.Agreement``, and have no rows without an LLM judge."""


def measure_agreement(source: VoteSource, query: VoteQuery) -> AgreementResult:
    """Of people, beside the LLM judges that the source is set to count."""
    try:
        votes = _with_people(source, query, source.config.ranking.judges or "all")
        result = _measure(votes, source.config.ranking.confidence)
    except ArenaError as error:
        if error.code != "several_metrics":
            raise
        advice = "Choose one with --where metric=NAME."
        raise ArenaError(error.fact, code=error.code, advice=advice, **error.values) from None
    conclusion = result.conclusion
    if conclusion.code in ("no_shared_items", "too_few_items"):
        conclusion = conclusion.with_advice(_MORE_OVERLAP if source.folder else _NAME_ITEMS)
    return replace(result, conclusion=conclusion, notes=(*votes.notes, *result.notes))


def public_agreement(
    source: VoteSource, query: VoteQuery, confidence: float
) -> AgreementResult | None:
    """The section of an audit that readers see. It takes a judge, or an item seen twice."""
    try:
        votes = select_votes(source, replace(query, judges="all"), public=True)
        result = _measure(votes, confidence)
    except ArenaError:  # such as judges' votes on other metrics, which do not stop the audit
        return None
    return result if result.table["items"].any() or len(result.judges) else None


def _with_people(source: VoteSource, query: VoteQuery, judges: str) -> VoteSet:
    if judges.lower() in ("all", "people"):
        return select_votes(source, replace(query, judges=judges))
    select_votes(source, VoteQuery(judges=judges, every_metric=True))  # refuses an unknown name
    votes = select_votes(source, replace(query, judges="all"))
    if votes.frame.empty:
        return votes
    cast_by, judges = votes.frame["llm_judge"], votes.judge_named(judges)
    return votes.keep_only(cast_by.isna() | (cast_by == judges), "by another LLM judge")


def _measure(votes: VoteSet, confidence: float) -> AgreementResult:
    counts, frame = votes.counts, votes.frame
    if not counts.counted:
        said = Note(f"{counts.why_none}, so there is no agreement to measure.", code="no_votes")
        table = pd.DataFrame({"items": []}, pd.Index([], name="rater"))
        return AgreementResult(said, table, counts, (), votes.simulated, confidence)
    if "metric" in frame and frame["metric"].dtype != "category":  # a measurement, not a question
        frame = frame.drop(columns="metric")
    with as_arena_errors():
        found = ratings.agreement(frame, confidence_level=confidence)
    # A few people may be the only ones to share items, and their figures would be theirs alone.
    hidden = found.table["voters"].between(1, votes.min_voters - 1)
    found = replace(found, table=found.table[~hidden])
    notes = tuple(
        note
        for note in found.notes
        if note.code != "simulated_votes"
        and ("raters" not in note.values or found.table.index.isin(note.values["raters"]).any())
    )
    judges = found.judges[found.judges.index.isin(found.table.index)]
    return AgreementResult(
        found.conclusion,
        found.table,
        counts,
        notes,
        votes.simulated,
        confidence,
        judges,
        found.biases,
    )
