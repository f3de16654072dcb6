"""The ballot: the questions that an arena asks of each pair, and the answers that they take."""

from dataclasses import replace

from arena.config import Config
from arena.domain import OUTCOMES, SKIP, Answer, Preference
from arena.voting.screen import Refusal


class Ballot:
    def __init__(self, config: Config) -> None:
        self._deciding = (config.criteria and config.deciding_criterion) or ""
        self.scale = config.voting.scale
        self.questions = config.questions
        self.is_plain = not (config.criteria or self.scale)
        self.options = _graded(self.scale) if self.scale else tuple(map(Preference, OUTCOMES))
        """What each question may be answered with, in the order shown."""

    def checked(self, answer: Answer) -> Answer:
        """The answer to store, whose choice is that on the deciding criterion. Raises ``Refusal``.

        A page that was left open may have asked other questions, or on another scale.
        """
        if answer.choice == SKIP:
            return answer
        given = answer.preferences
        if (
            answer.scale != self.scale
            or not given.keys() <= self.questions.keys()
            or any(one not in self.options for one in given.values())
        ):
            raise Refusal("ballot_changed")
        if len(given) < len(self.questions):
            raise Refusal("ballot_incomplete")
        deciding = given[self._deciding]
        return replace(answer, choice=deciding.winner, strength=deciding.strength)


def _graded(points: int) -> tuple[Preference, ...]:
    """From A much better, through a tie, to B much better."""
    strengths = range(1, points // 2 + 1)
    return (
        *(Preference("model_a", strength) for strength in reversed(strengths)),
        Preference("tie"),
        *(Preference("model_b", strength) for strength in strengths),
    )
