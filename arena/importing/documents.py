"""Documents that come with prompts, such as a source: what an import says of their columns."""

import json
import re
from collections.abc import Sequence

from arena.files.responses import PoolFile
from arena.store.content import StoredPrompt
from arena.text import counted, listed
from ratings.internal import Note

_NAME = re.compile(
    r"(?:\w+_)?(?:source|doc|document|context|reference|article|passage)s?(?:_(?:text|answer))?"
)
_LONG = 300
"""Characters. No label is this long."""


def document_notes(read: Sequence[tuple[PoolFile, Sequence[StoredPrompt]]]) -> list[Note]:
    """For these files and each row's prompt, once their attributes have been placed."""
    notes, showable = [], []
    for file, prompts in read:
        for name, cells in file.attributes.items():
            is_long = any(isinstance(cell, str) and len(cell) > _LONG for cell in cells)
            if not (is_long or _NAME.fullmatch(name)):
                continue
            if is_long and (shared := _merged(file, prompts, name)):
                notes.append(_merged_note(file, name, shared))
            elif any(name in prompt.attributes for prompt in prompts):
                showable.append(name)
    if names := list(dict.fromkeys(showable)):
        fact = f"Voters can be shown {listed(names)} beside the prompt."
        advice = f"Set show = {json.dumps(names, ensure_ascii=False)} under [voting] in arena.toml."
        notes.append(Note(fact, code="attributes_to_show", advice=advice, columns=names))
    return notes


def _merged(file: PoolFile, prompts: Sequence[StoredPrompt], name: str) -> int:
    """How many prompts stand for several documents.

    A model's samples of one prompt may differ in a long column too, such as their reasoning. So in
    a table of responses it counts only if its name says that it holds documents.
    """
    if file.models is not None and not _NAME.fullmatch(name):
        return 0
    models = [None] * len(prompts) if file.models is None else file.models
    first: dict[tuple[int, object], object] = {}
    rows = zip(prompts, models, file.attributes[name], strict=True)
    return len({p.id for p, m, cell in rows if cell and first.setdefault((p.id, m), cell) != cell})


def _merged_note(file: PoolFile, name: str, prompts: int) -> Note:
    harm = "only the last is kept" if file.models is None else "answers to different ones will meet"
    fact = (
        f"{file.table.name}: rows with the same prompt text differ in {listed([name])}, in "
        f"{counted(prompts, 'prompt')}. The same text is one prompt, so {harm}. Give each a text "
        "of its own, such as by adding its title or number, and import them into a new arena."
    )
    return Note(fact, code="documents_merged", file=file.table.name, column=name, prompts=prompts)
