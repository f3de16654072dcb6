"""``arena export``."""

from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from arena.cli.options import (
    ColumnOption,
    Dir,
    Encoding,
    FilterOptions,
    Judges,
    LlmJudge,
    SourceOptions,
    WinnerOption,
    option_groups,
)
from arena.cli.output import note, refuse_terminal, write_file
from arena.text import printable

if TYPE_CHECKING:
    from arena.export.tables import DataExport, ExportOptions
    from arena.folder import Folder


class Content(StrEnum):
    VOTES = "votes"
    RESPONSES = "responses"
    PREFERENCES = "preferences"
    VOTERS = "voters"
    APPROVALS = "approvals"
    COMMENTS = "comments"
    DATABASE = "database"
    BATTLES = "battles"


class ExportLayout(StrEnum):
    FASTCHAT = "fastchat"
    CHAT = "chat"


What = Annotated[Content, Argument(metavar="|".join(Content), help="What to export.")]
ExportFile = Annotated[
    Path,
    Argument(
        metavar="FILE", help="Its suffix picks the format: .csv, .json, .jsonl, .xlsx, .parquet."
    ),
]


@dataclass(frozen=True)
class BattleOptions:
    """Which battles to export, and from where."""

    source: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", help="battles: read this votes file, not an arena."),
    ] = None
    model: Annotated[str | None, Option(metavar="NAME", help="battles: this model's.")] = None
    opponent: Annotated[str | None, Option(metavar="NAME", help="battles: against this.")] = None
    outcome: Annotated[
        str | None, Option(metavar="won|lost|tie|both_bad", help="battles: from the model's side.")
    ] = None
    prompt: Annotated[str | None, Option(metavar="ID", help="battles: on this prompt.")] = None
    reason: Annotated[str | None, Option(help="battles: where this reason was ticked.")] = None
    text: Annotated[
        str | None, Option(help="battles: with all these words in its texts or comment.")
    ] = None
    judges: Judges = None
    column: ColumnOption = None
    winner: WinnerOption = None
    llm_judge: LlmJudge = None
    encoding: Encoding = None

    def gather(self, directory: Path, file: Path, options: "ExportOptions") -> "DataExport":
        from arena.analysis.battles import BattleQuery
        from arena.export.battles import export_battles
        from arena.export.tables import refuse_overwrite

        first, *more = paths = self.source or [directory]
        if file.exists() and any(path.exists() and file.samefile(path) for path in paths):
            raise BadParameter(f"{file} holds the votes. Choose another name.", param_hint="FILE")
        given = self.model, self.opponent, self.outcome, self.prompt, self.reason, self.text
        model, opponent, outcome, prompt, reason, text = (value or "" for value in given)
        query = BattleQuery(options.query, model, opponent, outcome, prompt, reason, text)
        how = SourceOptions(
            more, self.judges, self.column, self.winner, self.llm_judge, self.encoding
        )
        with closing(how.open(first)) as source:
            data = export_battles(source, query, held_out=options.held_out)
            refuse_overwrite(
                source.folder.db if source.folder else None, file, empty=data.frame.empty
            )
        return data


@option_groups
def export(
    what: What,
    file: ExportFile,
    directory: Dir = Path(),
    *,
    layout: Annotated[
        ExportLayout | None,
        Option(help="fastchat: votes in FastChat's columns. chat: preferences as messages."),
    ] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Include held-out prompts and their responses.")
    ] = False,
    simulated: Annotated[
        bool, Option("--simulated", help="Add simulated votes to preferences or FastChat's layout.")
    ] = False,
    llm_judges: Annotated[
        bool, Option("--llm-judges", help="Add LLM judges' votes to the same two.")
    ] = False,
    filters: FilterOptions,
    battles: BattleOptions,
) -> None:
    """Write votes, battles, responses, preferences, voters or comments to a file.

    Battles are votes with their texts. Voters get pseudonyms. Two are for you alone. approvals:
    whom to pay on Prolific, by their ids there. database: a backup of everything, as a SQLite
    file, made while voting goes on.
    """
    suits = {ExportLayout.FASTCHAT: Content.VOTES, ExportLayout.CHAT: Content.PREFERENCES}
    if layout and suits[layout] is not what:
        raise BadParameter(f"{layout} is a layout of {suits[layout]}.", param_hint="--layout")
    if filters != FilterOptions() and what not in (
        Content.VOTES,
        Content.PREFERENCES,
        Content.BATTLES,
    ):
        raise BadParameter(f"Only votes, battles and preferences can be filtered, not {what}.")
    if battles != BattleOptions() and what is not Content.BATTLES:
        raise BadParameter(f"Those options are for battles, not {what}.")
    if what is Content.DATABASE:
        _back_up(directory, file)
        return
    if file.suffix.lower() in (".xlsx", ".parquet"):
        refuse_terminal(file)

    from arena.export.tables import ExportOptions, refuse_overwrite, write_with_media
    from arena.files.write import encoder_for
    from arena.folder import open_folder

    encode = encoder_for(file)
    options = ExportOptions(held_out, simulated, llm_judges, filters.query())
    if what is Content.BATTLES:
        data = battles.gather(directory, file, options)
        note(*map(printable, data.notes))
    else:
        folder = open_folder(directory)
        with closing(folder.db) as db:
            data = _gather(folder, what, layout, options)
            note(*map(printable, data.notes))
            refuse_overwrite(db, file, empty=data.frame.empty)
    content = b""
    if data.media.ids:
        with closing(open_folder(battles.source[0] if battles.source else directory).db) as db:
            note(*write_with_media(db, data, file))
    else:
        write_file(file, content := data.encoded(encode))
    marked = ", with the simulated ones marked," if data.simulated else ""
    note(f"Wrote {data.size}{marked} to {file}.")
    if file.suffix.lower() == ".csv" and not content.isascii():
        note("Excel on Windows garbles some of its letters. For Excel, end the name in .xlsx.")
    if what is Content.PREFERENCES and not layout and len(data.frame):
        note("To train a chat model, add --layout chat, so that its chat template is applied.")


def _back_up(directory: Path, file: Path) -> None:
    from arena.admin.backups import back_up
    from arena.folder import open_folder

    folder = open_folder(directory)
    with closing(folder.db):
        note(*back_up(folder, file))


def _gather(
    folder: "Folder", what: Content, layout: ExportLayout | None, options: "ExportOptions"
) -> "DataExport":
    from arena.export import tables
    from arena.export.preferences import export_preferences

    db = folder.db
    match what:
        case Content.VOTES if layout:
            return tables.export_fastchat(folder, options)
        case Content.VOTES:
            return tables.export_votes(folder, options)
        case Content.RESPONSES:
            return tables.export_responses(db, options)
        case Content.PREFERENCES:
            return export_preferences(folder, options, chat=layout is ExportLayout.CHAT)
        case Content.VOTERS:
            return tables.export_voters(db)
        case Content.APPROVALS:
            return tables.export_approvals(folder)
        case _:
            return tables.export_comments(db)
