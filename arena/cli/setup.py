"""The commands that set an arena up: start, init, serve, demo, import and check."""

import shlex
import webbrowser
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.options import (
    ColumnOption,
    Dir,
    DryRun,
    Encoding,
    LlmJudge,
    Port,
    SourceArgument,
    SourceOptions,
    WinnerOption,
    option_groups,
    read_options,
    show_reading,
)
from arena.cli.output import note, progress_bars, write_stdout
from arena.text import counted, printable

if TYPE_CHECKING:
    from arena.analysis.source import VoteSource
    from arena.importing.summary import Progress

LOOPBACK = "127.0.0.1"
_NEW = "--new-secret"

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Files, or folders of them. - is standard input."),
]


class LogLevel(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    DEBUG = "debug"


Where = Annotated[Path, typer.Argument(metavar="[DIR]", help="Where.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
NewSecret = Annotated[bool, typer.Option(_NEW, help="Replace the secret of the operator's page.")]
ProxyUrl = Annotated[
    str | None, typer.Option(help="Behind a proxy, the address at which voters reach it.")
]
Logging = Annotated[LogLevel, typer.Option(help="How much to log.")]


def start(
    directory: Where = Path(),
    host: Host = LOOPBACK,
    port: Port = 7860,
    new_secret: NewSecret = False,
    url: ProxyUrl = None,
    log_level: Logging = LogLevel.INFO,
) -> None:
    """Set up and run a study in the browser. Makes the arena if the folder has none."""
    from arena.analysis.arena_votes import ArenaVotes
    from arena.config import write_template
    from arena.folder import is_arena, open_folder

    if directory.is_file():
        raise typer.BadParameter(
            "Name a folder. You can upload the file in the browser.", param_hint="DIR"
        )
    if not is_arena(directory):
        write_template(directory)
        note(f"Made a new arena in {directory.resolve()}")
    opened = ArenaVotes(open_folder(directory))
    _run_site(opened, host, port, url, log_level, new_secret=new_secret, browse=True)


def init(directory: Where = Path()) -> None:
    """Start an arena: write a commented arena.toml."""
    from arena.config import write_template

    path = write_template(directory)
    where = "" if directory == Path() else f" --dir {shlex.quote(str(directory))}"
    note(f"Wrote {path}. Next, load responses: arena import FILE{where}")


@option_groups
def serve(
    source: SourceArgument = Path(),
    *,
    host: Host = LOOPBACK,
    port: Port = 7860,
    opening: SourceOptions,
    dry_run: DryRun = False,
    new_secret: NewSecret = False,
    url: ProxyUrl = None,
    log_level: Logging = LogLevel.INFO,
) -> None:
    """Serve the site. For a votes file, only the analysis pages."""
    opened = opening.open(source)
    if new_secret and (dry_run or opened.folder is None):
        opened.close()
        raise typer.BadParameter("It needs an arena's folder, and no --dry-run.", param_hint=_NEW)
    if dry_run:
        with closing(opened):
            show_reading(opened)
        return
    _run_site(opened, host, port, url, log_level, new_secret=new_secret)


def _run_site(
    opened: "VoteSource",
    host: str,
    port: int,
    url: str | None,
    log_level: LogLevel,
    *,
    new_secret: bool,
    browse: bool = False,
) -> None:
    from arena.analysis.query import VoteQuery, select_votes
    from arena.web import server

    if url is not None:
        from arena.admin.invitations import base_url

        url = base_url(url)
    root_path = server.sub_path(url)
    if opened.folder is None or opened.config.ranking.judges:
        # A bad file or an unknown judge is refused here, not on a page.
        select_votes(opened, VoteQuery(every_metric=True))
    with server.listen(host, port) as listener:
        from arena.web.app import create_app

        app, address = create_app(opened, url), server.address(listener)
        server.start_logging(log_level)
        server.announce(opened, listener, url)
        if opened.folder:
            from arena.store.settings import operator_secret

            secret = operator_secret(opened.folder.db, new=new_secret)
            link = f"{url or address}operator?secret={secret}"
            # On stdout, so that a service can keep it apart from the log.
            write_stdout(f"The operator's page, for you alone: {link}\n")
            if browse:  # in a thread, as some browsers return only when they are closed
                Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        behind = f" for the proxy at {url}" if url else ""
        note(f"Serving at {address}{behind} (Ctrl-C stops it)")
        server.run(app, listener, root_path)


def demo(
    port: Port = 7860,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Add simulated voters, to fill the board.")
    ] = False,
    directory: Annotated[
        Path | None,
        typer.Option("--dir", help="Where to keep it. Default: arena-demo[-simulated]."),
    ] = None,
) -> None:
    """Serve a ready-made arena of small models. Needs no key, network or download."""
    from arena.admin.demo import prepare
    from arena.folder import DEMO_FOLDER, SIMULATED_DEMO_FOLDER

    directory = directory or Path(SIMULATED_DEMO_FOLDER if simulate else DEMO_FOLDER)
    prepare(directory, simulate=simulate)
    note(f"The demo and its votes are kept in {directory}")
    serve(directory, host=LOOPBACK, port=port)


def import_files(
    files: Files,
    directory: Dir = Path(),
    column: ColumnOption = None,
    winner: WinnerOption = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
    dry_run: DryRun = False,
    pool: Annotated[
        bool, typer.Option("--pool", help="Also show voters the texts that come with votes.")
    ] = False,
) -> None:
    """Load responses, prompts, votes or voter attributes: all of the files, or none."""
    from arena.folder import open_folder
    from arena.importing.run import NOTHING_STORED, dry_run_copy, import_with_config

    reading = read_options(column, llm_judge, encoding, winner)
    place = dry_run_copy(directory) if dry_run else nullcontext(open_folder(directory))
    with place as folder, closing(folder.db) as db, _progress_bar() as progress:
        lines = import_with_config(
            db, folder.config, files, reading, to_pool=pool, progress=progress
        ).lines
    note(*lines, *[NOTHING_STORED] * dry_run)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich.progress import TaskID, TaskProgressColumn

    with progress_bars(TaskProgressColumn()) as bars:
        tasks: dict[str, TaskID] = {}

        def show(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                if tasks:
                    bars.remove_task(tasks.popitem()[1])
                tasks[step] = bars.add_task(printable(step), total=total)
            bars.update(tasks[step], completed=done)

        yield show


def check(directory: Dir = Path()) -> None:
    """Try each endpoint once, and look for pool gaps, names that leak and differing protocols."""
    from arena.folder import open_folder
    from arena.preflight.run import check as check_folder

    folder, levels = open_folder(directory), Counter[str]()
    with closing(folder.db):
        for topic, findings in check_folder(folder):
            write_stdout(f"{printable(topic)}\n")
            for finding in findings:
                write_stdout(f"  {finding.level:<8} {printable(finding.text)}\n")
                levels[finding.level] += 1
    note(f"{counted(levels['fault'], 'fault')} and {counted(levels['warning'], 'warning')}.")
    if levels["fault"]:
        raise typer.Exit(1)
