"""Planning ``arena judge``: what each judge has yet to be asked, and its likely cost."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from arena.analysis.judge_versions import current_version
from arena.config import Config
from arena.config.endpoints import JudgeSettings
from arena.domain import Exchange, estimate_tokens
from arena.errors import ArenaError
from arena.folder import Folder
from arena.judging.items import Item, PoolItems, sides
from arena.judging.verdicts import VERDICTS, JudgingStats
from arena.llm.batch import endpoints_to_ask
from arena.llm.blinding import share_a_maker
from arena.llm.judge_prompt import judge_messages
from arena.store import judges
from arena.store.frames import who_voted
from arena.store.judges import FAILED, UNREADABLE, Showing, StoredJudge
from arena.text import counted, listed
from arena.voting.ballot import Ballot
from ratings.internal import Note

_MARKUP = 80
"""The tokens of a chat template, and those of the codes beyond what their length suggests."""
_USUAL_REPLY = 200
"""The tokens expected of a judge that has yet to reply."""


@dataclass(frozen=True)
class JudgingJob:
    """One vote: an item on one criterion."""

    item: Item
    sides: Showing
    """The vote's responses A and B."""
    missing: tuple[Showing, ...]
    """The orders that have no verdict yet."""
    identical: bool
    """Whether the responses are the same, which is a tie that needs no call."""

    @property
    def calls(self) -> int:
        return 0 if self.identical else len(self.missing)


@dataclass
class JudgeJobs:
    """One judge's share of a run."""

    judge: StoredJudge
    settings: JudgeSettings
    jobs: deque[JudgingJob]
    stats: JudgingStats


@dataclass(frozen=True)
class JudgingPlan:
    items: PoolItems
    work: list[JudgeJobs]
    """Of the judges that have something to do."""
    notes: list[Note]


def plan(
    folder: Folder, names: Sequence[str], limit: int, *, unreadable: bool = False
) -> JudgingPlan:
    """What to ask: at most ``limit`` items of each judge. Nothing is stored.

    With ``unreadable``, only what has had a reply without a verdict, which is otherwise left alone.
    """
    config = folder.config
    chosen = endpoints_to_ask(config.active_judges, names, "judge", folder.path)
    with folder.db.read() as connection:
        voted, judge_names = who_voted(connection)
        items = PoolItems(connection, config, voted)
        found = [current_version(connection, config, name, judge_names) for name in chosen]
        earlier = [judges.verdicts(connection, one.source_id) for one in found]
        usual = [judges.usual_output(connection, one.source_id) for one in found]
    work, notes = [], items.notes()
    if items.is_empty:
        fact = "No prompt has text responses from two models, so there is nothing to judge."
        advice = "Add some with `arena import` or `arena generate`."
        raise ArenaError(" ".join([*notes, fact]), code="no_pairs", advice=advice)
    for judge, verdicts, output in zip(found, earlier, usual, strict=True):
        backlog = _Backlog(items, config, verdicts)
        jobs, left = backlog.jobs(limit, unreadable=unreadable)
        stats = JudgingStats(judge.name, wanted=sum(job.calls for job in jobs))
        one = JudgeJobs(judge, chosen[judge.section], deque(jobs), stats)
        notes += [*_renamed(judge), _overview(one, items, len(backlog.done), left)]
        notes += [] if unreadable else _left_unreadable(judge, len(backlog.unreadable))
        if jobs:
            notes += [_likely_cost(one, items, output), *_cautions(one, items)]
            work.append(one)
    return JudgingPlan(items, work, notes)


class _Backlog:
    """What one judge has made of the items so far."""

    def __init__(self, items: PoolItems, config: Config, verdicts: Mapping[Showing, str]) -> None:
        self._items, self._verdicts = items, verdicts
        self._metrics = list(Ballot(config).questions)
        self._results = defaultdict[tuple[Item, str], list[str]](list)
        for (first, second, metric), verdict in verdicts.items():
            if (item := (min(first, second), max(first, second))) in items:
                self._results[item, metric].append(verdict)
        asked = {key: found for key, found in self._results.items() if key[1] in self._metrics}
        self.unreadable = {key for key, found in asked.items() if UNREADABLE in found}
        self._voted = {
            key for key, found in asked.items() if len(found) == 2 and {*found} <= VERDICTS
        }
        ended = Counter(item for item, _ in self._voted | self.unreadable)
        self.done = {item for item, number in ended.items() if number == len(self._metrics)}

    def jobs(self, limit: int, *, unreadable: bool) -> tuple[list[JudgingJob], int]:
        """The jobs on at most so many items, and how many items that leaves for later."""
        if unreadable:
            again = {item for item, _ in self.unreadable}
            chosen, total = self._items.in_order(again)[:limit], len(again)
        else:
            chosen, total = self._items.first(limit, self.done)
        keys = ((item, metric) for item in chosen for metric in self._metrics)
        wanted = [k for k in keys if k not in self._voted and (k in self.unreadable) == unreadable]
        # At the front, a few that always fail would end every run before it began.
        wanted.sort(key=lambda key: FAILED in self._results.get(key, ()))
        return [self._job(*key) for key in wanted], total - len(chosen)

    def _job(self, item: Item, metric: str) -> JudgingJob:
        a, b = sides(item)
        both = (a, b, metric), (b, a, metric)
        missing = tuple(one for one in both if self._verdicts.get(one) not in VERDICTS)
        return JudgingJob(item, both[0], missing, self._items.is_identical(item))


def _renamed(judge: StoredJudge) -> Iterator[Note]:
    if judge.name != judge.section:
        said = (
            f"[judges.{judge.section}] votes as {judge.name}, since {judge.section} names a judge "
            "that was imported, or had another model, rubric, question or parameters."
        )
        yield Note(said, code="new_judge", judge=judge.name)


def _overview(work: JudgeJobs, items: PoolItems, done: int, left: int) -> Note:
    chosen = {job.item for job in work.jobs}
    said = f"{work.judge.name}: {counted(len(chosen), 'item')} to judge"
    if shared := len(chosen & items.of_people.keys()):
        said += f", of which people have voted on {shared:,}"
    said += f". Done before: {done:,}." if done else "."
    said += f" Left for another run: {left:,}." if left else ""
    name = work.judge.name
    return Note(said, code="judging_plan", judge=name, items=len(chosen), done=done, left=left)


def _left_unreadable(judge: StoredJudge, number: int) -> list[Note]:
    said = f"  Not asked again, after a reply with no verdict: {number:,}."
    advice = "--retry-unreadable asks for those."
    note = Note(said, code="left_unreadable", advice=advice, judge=judge.name, count=number)
    return [note] if number else []


def _likely_cost(work: JudgeJobs, items: PoolItems, usual_output: float | None) -> Note:
    settings, calls = work.settings, work.stats.wanted
    question = max(work.judge.protocol["questions"].values(), key=len)
    (bare,) = judge_messages(settings.rubric, question, [Exchange("", "", "")], {})
    sent = calls * (_MARKUP + estimate_tokens(settings.system + bare["content"]))
    sent += sum(job.calls * items.tokens(job.item) for job in work.jobs)
    written = round(calls * min(usual_output or _USUAL_REPLY, settings.token_limit or math.inf))
    cost = settings.price.of(sent, written) if settings.price else None
    said = f"  {counted(calls, 'call')}, about {sent:,} tokens in and {written:,} out. "
    said += "Set its price to see the cost." if cost is None else f"Likely cost: {cost:,.4f}."
    return Note(said, code="likely_cost", calls=calls, tokens=sent + written, cost=cost)


def _cautions(work: JudgeJobs, items: PoolItems) -> Iterator[Note]:
    own = work.judge.section, work.settings
    if kin := [one[0] for one in items.contestants.items() if share_a_maker(own, one)]:
        said = f"  Warning: it shares a maker with {listed(kin)}. Judges tend to favour their own."
        yield Note(said, code="shared_maker", judge=work.judge.name, models=kin)
    if held := len({job.item for job in work.jobs if items.is_held_out(job.item)}):
        said = f"  Warning: its server will be sent held-out text, in {counted(held, 'item')}."
        yield Note(said, code="held_out_sent", judge=work.judge.name, items=held)
