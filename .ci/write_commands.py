"""Write docs/commands.md from the commands' own help: python .ci/write_commands.py"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from arena import cli

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
COMMANDS = typer.main.get_command(cli.app).commands
OPENING = """# Commands

`python .ci/write_commands.py` generates this page. `arena COMMAND --help` adds details and
defaults. Whatever several commands take is listed once, under [shared options](#shared-options)."""

Row = tuple[str, str]
"""How an argument or an option is written, and its help."""


def rows(name: str) -> Iterator[Row]:
    command = COMMANDS[name]
    context = command.context_class(command)
    for parameter in command.params:
        written, _ = parameter.get_help_record(context)
        if not written.startswith("-"):
            written = parameter.metavar or written.split()[-1]
        yield written.replace(" / ", "/"), parameter.help


def listing(found: Iterable[Row]) -> str:
    return "\n".join(f"    {written:<26}  {about}" for written, about in found)


def paragraphs() -> Iterator[str]:
    commands_with: dict[Row, list[str]] = defaultdict(list)
    for name in COMMANDS:
        for row in rows(name):
            commands_with[row].append(name)
    shared: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row, names in commands_with.items():
        if len(names) > 1:
            shared[tuple(names)].append(row)

    yield OPENING
    for name, command in COMMANDS.items():
        arguments = [written for written, _ in rows(name) if not written.startswith("-")]
        yield f"## `{' '.join(['arena', name, *arguments])}`"
        yield command.help.split("\n\n")[0]
        yield listing(row for row in rows(name) if commands_with[row] == [name])
    yield "## Shared options"
    for names, found in shared.items():
        yield ", ".join(f"`{name}`" for name in names) + ":"
        yield listing(found)


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
