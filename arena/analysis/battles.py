"""``select_battles``: the one query that shows battles, with the rules on who may read what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from arena.analysis.battle_texts import BattleText, BattleTexts, Marks, Rows
from arena.analysis.columns import nearest
from arena.analysis.head_to_head import CATEGORY, Record, outcome_marks, record_of
from arena.analysis.leaderboard import counted_votes
from arena.analysis.metrics import metrics_of
from arena.analysis.query import VoteQuery, select_votes
from arena.analysis.source import VoteSource
from arena.config import Ranking
from arena.domain import Attachment, Exchange, JudgeReason
from arena.errors import ArenaError
from arena.privacy import hidden_label
from arena.vote_set import VoteSet, too_few_voters, vote_counts, voter_columns

OUTCOME_NAMES = MappingProxyType(
    {"won": "Won", "lost": "Lost", "tie": "Tied", "both_bad": "Both bad"}
)
PAGE_SIZE = 10
LONGEST_SEARCH = 200
MOST_TERMS = 10

_LONGEST_ID = 64
_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_DETAILS = ("voter", "time", CATEGORY)


@dataclass(frozen=True)
class BattleQuery:
    """Which battles are asked for. By default, those of the votes behind the leaderboard."""

    votes: VoteQuery = field(default_factory=VoteQuery)
    model: str = ""
    opponent: str = ""
    outcome: str = ""
    """One of ``OUTCOME_NAMES``, from the side of ``model``. With no model, a win is a loss too."""
    prompt: str = ""
    reason: str = ""
    text: str = ""
    id: int | None = None
    """One battle, whatever the filters."""
    ranking: Ranking | None = None
    """If given, only the votes that a board with these settings counts."""

    def __post_init__(self) -> None:
        if self.outcome not in ("", *OUTCOME_NAMES):
            message = f"There is no outcome {self.outcome[:40]!r}. Use {', '.join(OUTCOME_NAMES)}."
            raise ArenaError(message, code="no_such_outcome", outcome=self.outcome)
        if self.model and self.model == self.opponent:
            raise ArenaError("Choose two different models.", code="same_model", model=self.model)
        if len(self.text) > LONGEST_SEARCH or _NOT_TEXT.search(self.text):
            message = f"Search for plain text of at most {LONGEST_SEARCH} characters."
            raise ArenaError(message, code="bad_search", limit=LONGEST_SEARCH)
        if len(self.terms) > MOST_TERMS:
            message = f"Search for at most {MOST_TERMS} words, or put a phrase in double quotes."
            raise ArenaError(message, code="too_many_words", limit=MOST_TERMS)

    @property
    def terms(self) -> list[str]:
        """The words and quoted phrases of ``text``, all of which a battle must hold."""
        return list(dict.fromkeys(phrase or word for phrase, word in _TERM.findall(self.text)))


@dataclass(frozen=True)
class ShownBattle:
    """A vote with its texts, and nothing that whoever asked for it may not see."""

    id: int
    model_a: str
    model_b: str
    winner: str
    count: int
    llm_judge: str
    prompt_id: str
    prompt: str
    exchanges: tuple[Exchange, ...]
    attributes: tuple[tuple[str, str], ...]
    """Those that voters see beside the prompt, by name."""
    from_pool: bool
    """Whether the vote came without responses, and these are its models' only ones in the pool."""
    withheld: str
    """Why its texts are not given: ``held_out``, ``typed``, or empty."""
    reasons: tuple[str, ...]
    comment: str
    details: dict[str, Any]
    """Its voter, time and category. Readers get none."""
    criterion: str = ""
    """What ``winner`` answers, where there are several questions."""
    strength: int = 0
    """How much better the winner was, if the vote says."""
    prompt_file: Attachment | None = None
    judge_reasons: tuple[JudgeReason, ...] = ()
    """They may quote the texts, and are withheld with them."""


@dataclass(frozen=True, eq=False)
class BattleSet:
    """The battles that a query found. Their texts can be had only through ``read``."""

    votes: VoteSet
    """Their votes. Those that are not ``readable`` must be told apart by no prompt."""
    query: BattleQuery
    _texts: BattleTexts
    _reasons: "pd.Series"
    _held_out: bool
    _by_voters: bool
    _aliases: Mapping[str, str]
    judged_too: "BattleSet | None" = None
    """For one battle: LLM judges' other votes on its two responses."""

    @property
    def rows(self) -> Rows:
        return self.votes.frame.index.to_numpy()

    @property
    def reason_names(self) -> list[str]:
        return sorted({name for given in set(self._reasons) for name in given})

    def listed(self) -> Marks:
        """For each of these votes, whether it may be told apart from the rest at all.

        A battle in two lists has a voter with the attributes of both. So a reader's list by voters'
        attributes holds only the voters who share all of theirs with enough others.
        """
        rows = self.rows
        return ~self._texts.by_rare_voters[rows] if self._by_voters else np.ones(len(rows), bool)

    def readable(self) -> Marks:
        """For each of these votes, whether its prompt and responses may be shown."""
        return self.listed() & ~self._hidden(self.rows)

    def typed(self) -> Marks:
        """For each of these votes, whether its prompt is one that a voter or a user typed."""
        return self._texts.typed[self.rows]

    def only(self, keep: Marks) -> "BattleSet":
        frame = self.votes.frame
        return self if keep.all() else replace(self, votes=replace(self.votes, frame=frame[keep]))

    def read(self, rows: Rows) -> list[ShownBattle]:
        """Some of the ``listed`` battles, by the index of their votes."""
        public, hidden = self.votes.public, self._hidden(rows)
        if self._by_voters and self._texts.by_rare_voters[rows].any():
            raise too_few_voters()
        texts = iter(self._texts.read(rows[~hidden]))
        frame = self.votes.frame.iloc[np.searchsorted(self.rows, rows)]
        names = ["model_a", "model_b", "winner", "count", "llm_judge", "prompt", *_DETAILS]
        names += ["strength", "metric"] if metrics_of(frame) else ["strength"]
        cells = {name: frame[name].tolist() for name in names if name in frame}
        shown = []
        for place, (row, hide) in enumerate(zip(rows.tolist(), hidden, strict=True)):
            vote = {name: its[place] for name, its in cells.items() if pd.notna(its[place])}
            text = BattleText() if hide else next(texts)
            # That a typed prompt is also held out would give its text away to who typed it.
            why = "typed" if public and self._texts.typed[row] else "held_out"
            battle = ShownBattle(
                id=int(self._texts.ids[row]),
                model_a=vote["model_a"],
                model_b=vote["model_b"],
                winner=vote["winner"],
                count=int(vote.get("count", 1)),
                llm_judge=vote.get("llm_judge", ""),
                prompt_id="" if hide else prompt_id(vote.get("prompt", "")),
                prompt=text.prompt,
                exchanges=text.exchanges,
                attributes=text.attributes,
                from_pool=text.from_pool,
                withheld=why if hide else "",
                reasons=self._reasons.get(row, ()),
                comment="" if public else text.comment,
                details={} if public else {name: vote[name] for name in _DETAILS if name in vote},
                criterion=vote.get("metric", ""),
                strength=int(vote["strength"]) if vote.get("strength") in (1, 2, 3) else 0,
                prompt_file=text.prompt_file,
                judge_reasons=text.judge_reasons,
            )
            shown.append(battle)
        return shown

    def pool_responses(self) -> list[tuple[str, tuple[str, ...], Attachment | None]]:
        """Each model's turns and file in the pool for the first battle's prompt, voted on or not.

        Readers get none, as one might be in an open battle.
        """
        rows = self.rows[:1]
        if self.votes.public or not len(rows) or self._hidden(rows)[0]:
            return []
        found = self._texts.in_pool(int(rows[0]))
        return [(self._aliases.get(model, model), said, file) for model, said, file in found]

    def _hidden(self, rows: Rows) -> Marks:
        hidden = np.zeros(len(rows), bool) if self._held_out else self._texts.held_out[rows]
        return hidden | self._texts.typed[rows] if self.votes.public else hidden


def select_battles(
    source: VoteSource, query: BattleQuery | None = None, *, public: bool, held_out: bool = False
) -> BattleSet:
    """The battles whose votes count and that match the query. An open battle has no vote.

    Held-out texts are given only with ``held_out``, and never if ``public``. Public battles also
    have no typed text and nothing about their voters, and filters on them must leave five voters.
    A battle whose texts are not given is counted and listed, but no prompt or search finds it.
    """
    query, texts = query or BattleQuery(), source.texts()
    if query.id is not None:
        every = VoteQuery(judges=None if public else "all", every_metric=True)
        query = BattleQuery(every, id=query.id)
    votes = select_votes(source, query.votes, public=public, among=texts.votes)
    if query.ranking:
        votes = counted_votes(votes, query.ranking.effective(), source.config.population)[0]
    whole, reasons = texts.votes.frame, texts.reasons
    if votes.too_few(voter_columns(whole).iloc[reasons.index]):
        reasons = reasons.iloc[:0]
    by_voters = public and any(name in texts.voter_attributes for name in votes.filtered_by)
    found = BattleSet(
        votes, query, texts, reasons, held_out and not public, by_voters, source.config.aliases
    )
    if votes.frame.empty:
        return found
    if query.id is not None:
        return _one_battle(found, texts.ids[found.rows] == query.id)
    # Five voters are asked of a record, or of a prompt's records, and not of each count in it.
    found = _holding(found if query.prompt else _of_models(found), texts, reasons)
    left = voter_columns(found.votes.frame)
    if votes.filtered and (votes.too_few(left) or (by_voters and not len(left))):
        raise too_few_voters()
    found = _of_models(found) if query.prompt else found
    if not query.outcome:
        return found
    return found.only(outcome_marks(found.votes.frame, query.model, query.opponent)[query.outcome])


def _one_battle(found: BattleSet, own: Marks) -> BattleSet:
    one, frame = found.only(own), found.votes.frame
    if not ({"item", "llm_judge"} <= {*frame} and one.readable().any()):
        return one
    same = frame["item"].isin(frame["item"][own].dropna()) & frame["llm_judge"].notna()
    return replace(one, judged_too=found.only(same.to_numpy() & ~own))


def _holding(found: BattleSet, texts: BattleTexts, reasons: "pd.Series") -> BattleSet:
    """The battles with the query's reason, prompt and words."""
    query = found.query
    if query.reason:
        giving = reasons.index[np.array([query.reason in given for given in reasons], bool)]
        found = found.only(np.isin(found.rows, giving))
    if query.prompt:
        found = found.only(_on_prompt(found.votes.frame, query.prompt))
    if query.terms:
        each = texts.containing(query.terms, comments=not found.votes.public)
        found = found.only(np.all(each, axis=0)[found.rows])
    return found.only(found.readable()) if query.prompt or query.terms else found


def prompt_id(label: str) -> str:
    """What a prompt goes by in an address. A votes file may give its whole text as its label."""
    return label if len(label) <= _LONGEST_ID else hidden_label(label)


def _on_prompt(frame: pd.DataFrame, wanted: str) -> Marks:
    if "prompt" not in frame:
        return np.zeros(len(frame), bool)
    labels, codes = frame["prompt"].cat.categories, frame["prompt"].cat.codes.to_numpy()
    if wanted in labels:
        return np.asarray(codes == labels.get_loc(wanted))
    long = np.flatnonzero(labels.str.len() > _LONGEST_ID)
    names = map(hidden_label, labels[long].tolist())
    return np.isin(codes, long[[name == wanted for name in names]])


def _of_models(found: BattleSet) -> BattleSet:
    """The battles of the query's model and opponent."""
    frame, query = found.votes.frame, found.query
    models = model_names(frame)
    keep = np.ones(len(frame), bool)
    for name in filter(None, (query.model, query.opponent)):
        if name not in models:
            message = f"No vote involves {name[:200]!r}.{nearest(name, models)}"
            raise ArenaError(message, code="unknown_model", model=name)
        keep &= ((frame["model_a"] == name) | (frame["model_b"] == name)).to_numpy()
    return found.only(keep)


@dataclass(frozen=True)
class BattlePage:
    """One page of a list of battles, newest first."""

    battles: list[ShownBattle]
    votes: int
    """How many votes were found in all."""
    unlisted: int
    """How many of those are on no page."""
    record: Record | None
    """That of the query's model, in all that was found."""
    page: int
    pages: int
    models: list[str]
    reasons: list[str]
    """These two are the choices for the filters."""
    criterion: str
    judged_too: list[ShownBattle] = field(default_factory=list)
    """Those of ``BattleSet.judged_too`` that have reasons."""


def page_bounds(size: int, page: int, per_page: int) -> tuple[slice, int, int]:
    """The part of a list on a page, that page's number and the last's. Past the end is the last."""
    pages = max(1, -(-size // per_page))
    page = min(max(page, 1), pages)
    return slice((page - 1) * per_page, page * per_page), page, pages


def battle_page(found: BattleSet, page: int = 1) -> BattlePage:
    frame, record, listed = found.votes.frame, None, found.listed()
    counts, rows = vote_counts(frame), found.rows[listed]
    part, page, pages = page_bounds(len(rows), page, PAGE_SIZE)
    if found.query.model and len(frame):
        record = record_of(frame, found.query.model)
    battles, models = found.read(rows[::-1][part]), model_names(frame)
    total, unlisted = int(counts.sum()), int(counts[~listed].sum())
    reasons, criterion = found.reason_names, found.votes.criterion
    others = found.judged_too.read(found.judged_too.rows) if found.judged_too else []
    judged = [one for one in others if one.judge_reasons]
    return BattlePage(
        battles, total, unlisted, record, page, pages, models, reasons, criterion, judged
    )


def model_names(frame: pd.DataFrame) -> list[str]:
    """Every model of the source, whether or not these votes involve it."""
    names = frame["model_a"].cat.categories.union(frame["model_b"].cat.categories)
    return sorted(names, key=str.casefold)
