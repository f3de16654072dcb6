"""Arguments and options that several commands share."""

import inspect
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import BadParameter, Option

from arena.cli.output import write_stdout
from arena.errors import ArenaError
from arena.files.options import ReadOptions
from arena.text import printable

if TYPE_CHECKING:
    from arena.analysis.query import VoteQuery
    from arena.analysis.source import VoteSource

_SHOWN_COLUMNS = ["model_a", "model_b", "winner", "strength", "count", "voter", "llm_judge", "time"]
_RETRY_FLAGS = {"columns": "--column", "winners": "--winner"}

Dir = Annotated[Path, typer.Option("--dir", help="The arena's folder.")]
SourceArgument = Annotated[
    Path,
    typer.Argument(
        metavar="[SOURCE]", help="An arena's folder, a votes file, a folder of shards, or -."
    ),
]
MoreSources = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="More votes files, to be read as one with it."),
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]
ColumnOption = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="PART=COLUMN", help="Name a column, as in winner=choice. Repeatable."
    ),
]
WinnerOption = Annotated[
    list[str] | None,
    Option(
        "--winner",
        metavar="VALUE=OUTCOME",
        help="Say what a value of the winner means, as in 1=model_a or 2=model_b:3. Repeatable.",
    ),
]
LlmJudge = Annotated[
    str | None, Option(metavar="[FILE=]NAME", help="This model cast the file's votes, not people.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, as in cp1250. Default: detected.")
]
Judges = Annotated[
    str | None,
    Option(metavar="WHO", help="Whose votes count: people, all, or an LLM judge's name."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show how the file is read, and stop.")]


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass that a command takes, as options of the command."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }

    @wraps(command)
    def run(*arguments: Any, **values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name, None) for f in fields(group)})
        command(*arguments, **values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, one in own.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [one]
        )
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@dataclass(frozen=True)
class SourceOptions:
    """How to open a source of votes."""

    more: MoreSources = None
    judges: Judges = None
    column: ColumnOption = None
    winner: WinnerOption = None
    llm_judge: LlmJudge = None
    encoding: Encoding = None

    def paths(self, first: Path) -> list[Path]:
        return [first, *(self.more or ())]

    def open(self, path: Path) -> "VoteSource":
        from arena.analysis.source import open_source

        options = read_options(self.column, self.llm_judge, self.encoding, self.winner)
        return open_source(self.paths(path), options, self.judges)


@dataclass(frozen=True)
class FilterOptions:
    """Which of its votes count."""

    where: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Count only these votes. Repeatable.")
    ] = None
    low: Annotated[
        list[str] | None,
        Option("--min", metavar="COL=NUMBER", help="Count votes with at least this. Repeatable."),
    ] = None
    high: Annotated[
        list[str] | None,
        Option("--max", metavar="COL=NUMBER", help="Count votes with at most this. Repeatable."),
    ] = None
    since: Annotated[
        str | None, Option(metavar="DATE", help="Count votes from this day (UTC) on.")
    ] = None
    until: Annotated[
        str | None, Option(metavar="DATE", help="Count votes up to the end of this day.")
    ] = None

    def query(self) -> "VoteQuery":
        from arena.analysis.query import VoteQuery

        given = {"--where": self.where, "--min": self.low, "--max": self.high}
        values, lows, highs = (
            [_pair(t, flag) for t in texts or []] for flag, texts in given.items()
        )
        try:
            return VoteQuery.of(values, lows, highs, self.since, self.until)
        except ArenaError as error:
            flags = (
                "--since/--until"
                if error.code in ("bad_date", "dates_backwards")
                else "--min/--max"
            )
            raise BadParameter(str(error), param_hint=flags) from None


def _pair(text: str, flag: str) -> tuple[str, str]:
    column, equals, value = (part.strip() for part in text.partition("="))
    if not (column and equals and (value or flag == "--where")):
        raise BadParameter(f"Write COL=VALUE, not {text!r}.", param_hint=flag)
    return column, value


def read_options(
    columns: list[str] | None,
    llm_judge: str | None = None,
    encoding: str | None = None,
    winners: list[str] | None = None,
) -> ReadOptions:
    named: dict[str, str] = {}
    for text in columns or []:
        part, equals, column = (piece.strip() for piece in text.partition("="))
        if not (part and equals and column):
            raise BadParameter(f"Write it like winner=choice, not {text!r}.", param_hint="--column")
        if named.setdefault(part, column) != column:
            raise BadParameter(f"{part!r} is given twice. Keep one.", param_hint="--column")
    meanings: dict[str, str] = {}
    for text in winners or []:
        value, equals, outcome = (piece.strip() for piece in text.rpartition("="))
        if not (equals and outcome):
            raise BadParameter(f"Write it like 1=model_a, not {text!r}.", param_hint="--winner")
        if meanings.setdefault(value, outcome) != outcome:
            raise BadParameter(f"{value!r} is given twice. Keep one.", param_hint="--winner")
    return ReadOptions(named, llm_judge, encoding, winners=meanings)


def error_message(error: Exception, arguments: Sequence[str]) -> str:
    """The error as the terminal shows it, ending in the command to try if it proposes options."""
    if not isinstance(error, ArenaError) or "retry" not in error.values:
        return str(error)
    command, rest = ["arena"], iter(arguments)
    for argument in rest:
        if argument in _RETRY_FLAGS.values():
            next(rest, None)
        elif argument.partition("=")[0] not in _RETRY_FLAGS.values():
            command.append(argument)
    flags = [
        word
        for name, flag in _RETRY_FLAGS.items()
        for key, value in error.values["retry"][name].items()
        for word in (flag, f"{key}={value}")
    ]
    end = command.index("--") if "--" in command else len(command)
    command[end:end] = flags
    return f"{error.fact}\n{error.values['condition']}, run:\n  {shlex.join(command)}"


def show_reading(source: "VoteSource") -> None:
    """What ``--dry-run`` prints: how the votes were understood, and the first few."""
    from arena.analysis.query import VoteQuery, judged_by, label_if_llm_judged, select_votes
    from ratings.internal import Note

    try:
        votes = select_votes(source)
    except ArenaError as error:
        if error.code != "several_metrics":
            raise
        votes = select_votes(source, VoteQuery(every_metric=True))
        votes = replace(votes, notes=(*votes.notes, Note(str(error), code=error.code)))
    lines = [*votes.notes, label_if_llm_judged(votes.counts.sentence, judged_by(votes.frame))]
    if len(votes.frame):
        shown = votes.frame.columns.intersection(_SHOWN_COLUMNS)
        first = votes.frame[shown].head().astype("str").fillna("")
        first = first.replace({"strength": r"\.0$"}, "", regex=True)
        lines += ["The first votes:", *first.to_string(index=False).split("\n")]
    write_stdout("\n".join(map(printable, lines)) + "\n")
