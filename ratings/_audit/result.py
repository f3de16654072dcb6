"""The result of an audit."""

from dataclasses import dataclass
from html import escape

from ratings._audit.finding import Finding
from ratings._display import for_notebook
from ratings._note import Note
from ratings._words import counted, listed, printable


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What ``audit`` found.

    Attributes:
        findings: By name, flagged ones first. Each has a ``name``, a ``status`` ("flagged",
            "clear" or "not checked"), a plain ``sentence`` and a table of ``evidence``.
        notes: Cautions to show wherever the findings are shown.
    """

    findings: dict[str, Finding]
    notes: list[Note]

    @property
    def conclusion(self) -> Note:
        """Which checks were flagged, and how many could not be made."""
        made = [item for item in self.findings.values() if item.status != "not checked"]
        flagged = [item.name for item in made if item.status == "flagged"]
        if not made:
            return Note("No check could be made on these votes.", code="nothing_checked")
        verb = "is" if len(flagged) == 1 else "are"
        found = (
            f"{len(flagged)} of {counted(len(made), 'check')} {verb} flagged: {listed(flagged, 6)}."
            if flagged
            else f"Nothing is flagged in {counted(len(made), 'check')}."
        )
        skipped = len(self.findings) - len(made)
        sentence = f"{found} Another {skipped} could not be made." if skipped else found
        return Note(
            sentence, code="audit_summary", flagged=flagged, checked=len(made), skipped=skipped
        )

    def _paragraphs(self) -> list[str]:
        found = [f"[{item.status}] {item.name}: {item.sentence}" for item in self.findings.values()]
        return [self.conclusion, *found, *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n\n".join(map(printable, self._paragraphs()))

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(text)}</p>" for text in self._paragraphs())
        return for_notebook(paragraphs)
