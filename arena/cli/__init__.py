"""The ``arena`` command. Each command parses, calls and prints; heavy imports happen late."""

import gc
import sys
from collections.abc import Callable, Sequence
from functools import cache

import typer

from arena.cli.admin import copy, exclude, forget, invite, token
from arena.cli.audit import agreement, audit
from arena.cli.export import export
from arena.cli.gate import gate
from arena.cli.generate import generate
from arena.cli.groups import groups
from arena.cli.judge import judge
from arena.cli.options import error_message
from arena.cli.output import drop_unwritten_output, note
from arena.cli.plan import plan
from arena.cli.rank import history, rank, report
from arena.cli.setup import check, demo, import_files, init, serve, start
from arena.errors import ArenaError

_NO_MEMORY = "There is not enough memory for this. Use fewer models or votes, or a larger machine."

app = typer.Typer(
    help="Blind pairwise votes on model responses, and rankings that show their uncertainty.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(start)
app.command()(init)
app.command("import")(import_files)
app.command()(generate)
app.command()(judge)
app.command()(check)
app.command()(plan)
app.command()(invite)
app.command()(serve)
app.command()(token)
app.command()(rank)
app.command()(gate)
app.command()(history)
app.command()(groups)
app.command()(audit)
app.command()(agreement)
app.command()(report)
app.command()(exclude)
app.command()(forget)
app.command()(export)
app.command()(copy)


@cache
def _commands() -> Callable[..., object]:
    """Built once, for a program that runs many commands."""
    return typer.main.get_command(app)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, then exit: 0, 1 for bad data or configuration, 2 for bad usage."""
    gc.set_threshold(100_000)  # or collections during the imports add a fifth to start-up
    try:
        _commands()(arguments, prog_name="arena")
    except (ArenaError, OSError, MemoryError) as error:
        drop_unwritten_output()
        said = error_message(error, sys.argv[1:] if arguments is None else arguments)
        note(f"Error: {_NO_MEMORY if isinstance(error, MemoryError) else said}")
        raise SystemExit(1) from None
