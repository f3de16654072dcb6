"""An application's answer, checked against the ballot and the rules on feedback."""

from arena.application.fields import SentAnswer
from arena.config import Config
from arena.domain import SKIP, Answer, Feedback, Preference
from arena.errors import ArenaError
from arena.text import listed
from arena.voting.ballot import Ballot
from arena.voting.screen import Refusal
from arena.voting.votes import MAX_COMMENT, checked_feedback


class AnswerReader:
    """Checks an application's answer against the ballot.

    A refusal says what the arena asks, as a program has no form to read that from.
    """

    def __init__(self, config: Config) -> None:
        self._ballot, self._rules = Ballot(config), config.feedback
        self._criteria = list(config.criteria)

    def read(self, sent: SentAnswer) -> Answer:
        feedback = self._feedback(sent)
        if sent.winner == SKIP:
            return Answer(SKIP, feedback)
        # A lone question need not be named.
        lone = self._criteria[0] if len(self._criteria) == 1 else ""
        winners = sent.winner if isinstance(sent.winner, dict) else {lone: sent.winner}
        strengths = sent.strength if isinstance(sent.strength, dict) else {lone: sent.strength}
        given = {name: Preference(winner, strengths.get(name)) for name, winner in winners.items()}
        if not given or any(strengths[name] for name in strengths.keys() - winners.keys()):
            raise self._misfit()
        first, criteria = next(iter(given.values())), {} if "" in given else given
        answer = Answer(first.winner, feedback, first.strength, criteria, self._ballot.scale)
        try:
            return self._ballot.checked(answer)
        except Refusal:
            raise self._misfit() from None

    def _misfit(self) -> ArenaError:
        scale, each = self._ballot.scale, f" for each of {listed(self._criteria)}, by name"
        wanted = f"one winner{each if self._criteria else ''}, "
        if scale:
            wanted += f"with a strength from 1 to {scale // 2} for a win, and never both_bad"
        else:
            wanted += "and no strength"
        fact = (
            f"That answer does not fit this arena's ballot, so nothing was stored. Give {wanted}."
        )
        return ArenaError(fact, code="ballot_mismatch", criteria=self._criteria, scale=scale)

    def _feedback(self, sent: SentAnswer) -> Feedback | None:
        rules = self._rules
        try:
            return checked_feedback(Feedback(sent.reasons, sent.comment), rules)
        except Refusal as refusal:
            reasons = f"the reasons {listed(rules.reasons, 12)}" if rules.reasons else "no reasons"
            said = (
                f"a comment of up to {MAX_COMMENT:,} characters" if rules.comments else "no comment"
            )
            fact = f"Nothing was stored: by [feedback] here, a vote takes {reasons} and {said}."
            raise ArenaError(fact, code=refusal.code, **refusal.values) from None
