"""The ballot as a form: its options in the page, and the answer that the page sends back."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from arena.domain import OUTCOMES, SKIP, Answer, Feedback, Preference
from arena.voting.ballot import Ballot
from arena.voting.screen import Refusal
from arena.web.layout import render
from arena.words import Catalogue

REPORT = "report"
_MAX_FORM = 20_000
_VALUE = re.compile(rf"({'|'.join(OUTCOMES)}):([1-3]?)")
_LETTERS = "abtx"
"""The keys of the four outcomes, as on the page of a plain arena."""


@dataclass(frozen=True)
class _BallotOption:
    value: str
    label: str
    mark: str
    """What stands for it on the tab of a question that has been answered."""
    keys: tuple[str, ...]


def ballot_form(words: Catalogue, ballot: Ballot, skip: str) -> Markup:
    options = [_option(words, ballot.scale, one, n) for n, one in enumerate(ballot.options)]
    return render("vote/ballot.html", words=words, ballot=ballot, options=options, skip=skip)


def _option(words: Catalogue, scale: int | None, option: Preference, place: int) -> _BallotOption:
    side = {"model_a": "A", "model_b": "B", "tie": "=", "both_bad": "\u00d7"}[option.winner]
    label = words(f"buttons.{option.winner}")
    if option.strength:
        middle = ("ballot.better",) if scale == 7 else ()
        grades = "ballot.slightly_better", *middle, "ballot.much_better"
        label = words(grades[option.strength - 1], side=Markup("<b>{}</b>").format(side))
    keys = (str(place + 1),) if scale else (_LETTERS[place], str(place + 1))
    return _BallotOption(_value(option), label, side + "+" * (option.strength or 0), keys)


def _value(preference: Preference) -> str:
    return f"{preference.winner}:{preference.strength or ''}"


def form_values(answer: Answer | None) -> str | None:
    """An answer to several criteria as JSON, for the page to fill its form with."""
    if not answer or not answer.criteria:
        return None
    return json.dumps({name: _value(one) for name, one in answer.criteria.items()})


def read_answer(button: Any, form: object) -> Answer:
    """The answer that a button stands for.

    ``form`` is JSON with ``reasons`` and ``comment``, and a ``ballot`` if the page has one.
    """
    reported = button == REPORT
    match _fields(form) if form else {"reasons": [], "comment": ""}:
        case {"reasons": list(reasons), "comment": str(comment), **others}:
            feedback = Feedback(tuple(reasons), comment, reported)
            answer = Answer(SKIP if reported else button, feedback)
            if answer.choice == SKIP or "ballot" not in others:
                return answer
            return _with_ballot(answer, others["ballot"])
    raise Refusal("feedback_not_offered")


def _fields(form: object) -> Any:
    try:
        return json.loads(form) if isinstance(form, str) and len(form) <= _MAX_FORM else None
    except (ValueError, RecursionError):
        return None


def _with_ballot(answer: Answer, sent: object) -> Answer:
    match sent:
        case {"scale": int() | None as scale, "answers": dict(values)} if values:
            given = {name: _preference(value) for name, value in values.items()}
            if given.keys() == {""}:
                only = given[""]
                return replace(answer, choice=only.winner, strength=only.strength, scale=scale)
            return replace(answer, criteria=given, scale=scale)
    raise Refusal("ballot_changed")


def _preference(value: object) -> Preference:
    found: Any = isinstance(value, str) and _VALUE.fullmatch(value)
    if not found:
        raise Refusal("ballot_changed")
    return Preference(found[1], int(found[2]) if found[2] else None)
