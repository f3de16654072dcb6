"""``Note``: a sentence for people that also carries a code and values for programs."""

from typing import Any, Self


class Note(str):
    """A string, with a ``code`` that names its kind and the ``values`` that it mentions.

    The string is ``fact`` followed by ``advice``. Only the advice may name an argument or a flag,
    so that each interface can put its own in its place.
    """

    code: str
    fact: str
    advice: str
    values: dict[str, Any]

    def __new__(cls, fact: str, /, *, code: str = "note", advice: str = "", **values: Any) -> Self:
        note = super().__new__(cls, f"{fact} {advice}" if advice else fact)
        note.code, note.fact, note.advice, note.values = code, str(fact), advice, values
        return note

    def with_advice(self, advice: str) -> Self:
        """The same note with other advice, or with none."""
        return type(self)(self.fact, code=self.code, advice=advice, **self.values)
