"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import BadParameter, Option, echo

from arena.files.options import ReadOptions
from arena.text import printable

Dir = Annotated[Path, typer.Option("--dir", help="The arena's folder.")]
SourceArgument = Annotated[
    Path, typer.Argument(metavar="[SOURCE]", help="An arena's folder, a votes file, or -.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]


if TYPE_CHECKING:
    from arena.analysis.source import VoteSource

Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="PART=COLUMN", help="Name a column, as in winner=choice. Repeatable."
    ),
]
LlmJudge = Annotated[
    str | None, Option(metavar="NAME", help="This model cast the file's votes, not people.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, as in cp1250. Default: detected.")
]
Judges = Annotated[
    str | None,
    Option(metavar="WHO", help="Whose votes count: people, all, or an LLM judge's name."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show how the file is read, and stop.")]


def make_reading(
    columns: list[str] | None, llm_judge: str | None = None, encoding: str | None = None
) -> ReadOptions:
    named: dict[str, str] = {}
    for text in columns or []:
        part, equals, column = (piece.strip() for piece in text.partition("="))
        if not (part and equals and column):
            raise BadParameter(f"Write it like winner=choice, not {text!r}.", param_hint="--column")
        if named.setdefault(part, column) != column:
            raise BadParameter(f"{part!r} is given twice. Keep one.", param_hint="--column")
    return ReadOptions(named, llm_judge, encoding)


def show_reading(source: "VoteSource") -> None:
    """What ``--dry-run`` prints: how the votes were understood, and the first few."""
    from arena.analysis.leaderboard import VoteCounts
    from arena.analysis.query import judged_by, label_if_llm_judged

    votes = source.votes()
    lines = [
        *votes.notes,
        label_if_llm_judged(VoteCounts.of(votes).sentence, judged_by(votes.frame)),
    ]
    if len(votes.frame):
        shown = votes.frame.columns.intersection(["model_a", "model_b", "winner", "count"])
        lines += ["The first votes:", *votes.frame[shown].head().to_string(index=False).split("\n")]
    echo("\n".join(map(printable, lines)))
