"""What becomes of a judge's verdicts: the vote that two orders make, and the counts of a run."""

from collections import Counter
from dataclasses import dataclass, field

from arena.domain import Outcome, Reply
from arena.llm.batch import GIVE_UP_AFTER, BatchStats
from arena.store.judges import UNREADABLE
from arena.text import counted, listed
from ratings.internal import Note

VERDICTS = frozenset(("A", "B", "TIE"))

_DISAGREEMENTS = {
    "first": "it chose whichever response came first",
    "second": "it chose whichever response came second",
    "mixed": "it saw a winner in one order only",
}


def combined(verdict: str, swapped: str) -> tuple[Outcome, str]:
    """The winner and the column ``orders``, from the verdicts with A first and with B first."""
    agreed: dict[tuple[str, str], Outcome]
    agreed = {("A", "B"): "model_a", ("B", "A"): "model_b", ("TIE", "TIE"): "tie"}
    if winner := agreed.get((verdict, swapped)):
        return winner, "agree"
    return "tie", "mixed" if verdict != swapped else "first" if verdict == "A" else "second"


@dataclass
class JudgingStats(BatchStats):
    orders: Counter[str] = field(default_factory=Counter)
    """The votes of this run, by what their two orders gave."""
    unreadable: int = 0
    servers: list[str] = field(default_factory=list)
    _unreadable_streak: int = 0

    @property
    def given_up(self) -> bool:
        return super().given_up or self._unreadable_streak >= GIVE_UP_AFTER

    def count_verdict(self, reply: Reply, verdict: str) -> None:
        self.count(reply)
        if verdict == UNREADABLE:
            self.unreadable += 1
            self._unreadable_streak += 1
        elif verdict in VERDICTS:
            self._unreadable_streak = 0

    def lines(self) -> list[Note]:
        votes = self.orders.total()
        details = [
            *(
                ("tied", self.orders[kind], f"tied, as {why}")
                for kind, why in _DISAGREEMENTS.items()
            ),
            ("unreadable", self.unreadable - self.truncated, "unreadable, with no verdict"),
            ("unreadable", self.truncated, "unreadable, cut off at the token limit"),
            *self.setbacks(),
        ]
        lead = (
            f"{self.name}: {counted(votes, 'vote')} from {counted(self.answered, 'answered call')}"
        )
        lines = [Note(f"{lead} ({self.spent}).", code="votes_judged", judge=self.name, count=votes)]
        lines += [
            Note(f"  {n:,} {text}", code=f"judging_{kind}", judge=self.name, count=n)
            for kind, n, text in details
            if n
        ]
        if self.unreadable:
            advice = "`arena check` shows how it replies, and --retry-unreadable asks again."
            said = "  An unreadable reply is no vote."
            lines.append(Note(said, code="unreadable_replies", advice=advice, judge=self.name))
        if len(self.servers) > 1:
            said = f"  Warning: its votes were not all served alike: {listed(self.servers)}."
            lines.append(Note(said, code="several_servers", judge=self.name, servers=self.servers))
        return lines
