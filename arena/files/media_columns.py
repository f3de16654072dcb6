"""Which columns of a table of prompts or responses give images or sounds."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace

from arena.errors import ArenaError
from arena.files import columns
from arena.files.table import Table
from arena.text import quoted
from ratings.internal import Note

_PATH = re.compile(
    r"(?i)\s*(?:[a-z]+:)?(?:[^\n:]*[/\\])?[^\s/\\]+(?: [^\s/\\]+){0,3}"
    r"\.(?:png|jpe?g|webp|avif|gif|bmp|tiff?|svg|wav|flac|mp3|ogg|opus|m4a|aiff?)\s*"
)
_TEXT_FILE = r"(?i).*\.(?:txt|md|jsonl?|ya?ml|csv|html?|py|j2|jinja2?)\s*|\s*"
_NO_MODEL = r"(?:image|img|picture|photo|audio|sound|clip|mask|original|file)(?:_?(?:file|path))?"
_SAMPLE = 1_000


def holds_media(table: Table, column: str) -> bool:
    """Whether a column plainly holds images or sounds, or their paths."""
    filled = [cell for cell in table.cells[column].head(_SAMPLE).str.slice(0, 500) if cell.strip()]
    others = 0
    for cell in filled:
        others += not (cell in table.embedded or _PATH.fullmatch(cell))
        if others > len(filled) / 10:
            return False
    return bool(filled)


def media_of_models(table: Table, names: Iterable[str]) -> list[str]:
    """Those of these columns that seem to hold one model's images or sounds each."""
    return [n for n in names if not re.fullmatch(_NO_MODEL, n) and holds_media(table, n)]


def file_column(table: Table, part: str) -> str | None:
    """``prompt_file`` or ``response_file``, unless it only says which text file a row came from."""
    if part not in table.cells:
        return None
    cells = table.cells[part]
    has_texts = table.find(columns.RESPONSE if part == "response_file" else columns.PROMPT_TEXT)
    of_texts = has_texts and cells.str.fullmatch(_TEXT_FILE).all()
    return None if of_texts and part not in table.named else part


def with_files_named(table: Table) -> Table:
    """Files embedded under ``prompt`` or ``response`` can be nothing but their files."""
    for part, names in (("prompt_file", columns.PROMPT_TEXT), ("response_file", columns.RESPONSE)):
        column = table.find(names)
        if column and part not in table.cells and _embeds(table, column):
            table = table.renamed({column: part})
    return table


def _embeds(table: Table, column: str) -> bool:
    return bool(table.embedded) and bool(table.cells[column].isin(table.embedded.keys()).any())


def refuse_unnamed_files(table: Table, response: str | None) -> None:
    """Refuse a table of responses whose images or sounds are in a column of another name."""
    if response and response == columns.column_name(table.given.get("response", "")) == "response":
        return
    free = (name for name in table.cells.columns if name != "prompt_file")
    if found := [name for name in ([response] if response else free) if holds_media(table, name)]:
        heading = table.heading(found[-1])
        fact = f"{table.name}: column {quoted(heading)} holds images or sounds, not text."
        fact += " As text, their names could give the models away." if response else ""
        advice = f"To show the files, rename it response_file or {_flag('response_file', heading)}."
        if response:
            advice += " To show their names, call it response and add --column response=response."
        values = {"file": table.name, "column": heading}
        raise ArenaError(fact, code="media_as_text", advice=advice, **values)


def with_unused_media_noted(table: Table, roles: Iterable[str]) -> Table:
    """Say which images or sounds voters will not see. Those that are embedded are dropped."""
    for name in table.cells.columns.difference(list(roles), sort=False):
        embedded, heading = _embeds(table, name), table.heading(name)
        if embedded or holds_media(table, name):
            fact = f"{table.name}: voters are not shown the images or sounds in {quoted(heading)}."
            advice = f"If they are part of the prompts, {_flag('prompt_file', heading)}; if they "
            advice += f"are responses, {_flag('response_file', heading)}."
            values = {"file": table.name, "column": heading}
            table = table.with_notes(Note(fact, code="media_not_shown", advice=advice, **values))
        if embedded and name not in columns.PROMPT_TEXT:
            table = replace(table, cells=table.cells.drop(columns=name))
    return table


def _flag(part: str, heading: str) -> str:
    return f"add --column {shlex.quote(f'{part}={heading}')}"
