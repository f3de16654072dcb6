"""Documents that come with prompts, such as a source: what an import says of their columns."""

import json
from collections.abc import Sequence

from arena.files.columns import column_name
from arena.files.responses import PoolFile
from arena.importing.same_text import DOCUMENT_NAME, is_document, names_in_key, row_id
from arena.store.content import StoredPrompt
from arena.text import counted, listed
from ratings.internal import Note

_LONG = 300
"""Characters. No label is this long."""


def document_notes(
    read: Sequence[tuple[PoolFile, Sequence[StoredPrompt]]], shown: Sequence[str]
) -> list[Note]:
    """For these files and each row's prompt, once their attributes have been placed."""
    notes, showable = [], []
    apart = {one.id: one for _, prompts in read for one in prompts if names_in_key(one)}
    if telling := sorted({name for one in apart.values() for name in names_in_key(one)}):
        fact = (
            f"Rows with the same prompt text but another {listed(telling)} are kept apart, as "
            f"{counted(len(apart), 'prompt')}."
        )
        notes.append(Note(fact, code="documents_apart", columns=telling, prompts=len(apart)))
    for file, prompts in read:
        for name, cells in file.attributes.items():
            is_long = any(isinstance(cell, str) and len(cell) > _LONG for cell in cells)
            if any(is_document(name, cell) for cell in cells) and (
                shared := _merged(file, prompts, name)
            ):
                notes.append(_merged_note(file, name, shared))
            elif (is_long or name in telling or DOCUMENT_NAME.fullmatch(name)) and any(
                name in prompt.attributes for prompt in prompts
            ):
                showable.append(name)
    if names := [n for n in dict.fromkeys(showable) if n not in map(column_name, shown)]:
        fact = f"Voters can be shown {listed(names)} beside the prompt."
        advice = f"Set {_setting([*shown, *names])} under [voting] in arena.toml."
        notes.append(Note(fact, code="attributes_to_show", advice=advice, columns=names))
    return notes


def _setting(names: Sequence[str]) -> str:
    return f"show = {json.dumps(names, ensure_ascii=False)}"


def _merged(file: PoolFile, prompts: Sequence[StoredPrompt], name: str) -> int:
    """How many prompts stand for several documents.

    A model's samples of one prompt may differ in a long column too, such as their reasoning. So in
    a table of responses it counts only if its name says that it holds documents, if models share
    its cells, or if the rows of the only model have ids.
    """
    models = [None] * len(prompts) if file.models is None else file.models
    rows = [
        (prompt.id, model, cell)
        for prompt, model, cell in zip(prompts, models, file.attributes[name], strict=True)
        if cell and name not in names_in_key(prompt)
    ]
    if file.models is not None and not DOCUMENT_NAME.fullmatch(name):
        shared = len(set(rows)) > len({(prompt, cell) for prompt, _, cell in rows})
        ids = {row_id(file, row) for row in range(len(prompts))}
        if not (shared or (len(file.models.categories) == 1 and len(ids) == len(prompts))):
            return 0
    first: dict[tuple[int, object], object] = {}
    return len({p for p, model, cell in rows if first.setdefault((p, model), cell) != cell})


def _merged_note(file: PoolFile, name: str, prompts: int) -> Note:
    harm = "only the last is kept" if file.models is None else "answers to different ones will meet"
    fact = (
        f"{file.table.name}: rows with the same prompt text differ in {listed([name])}, in "
        f"{counted(prompts, 'prompt')}. They are taken as one prompt, so {harm}. To keep them "
        f"apart, import them into an arena that does not hold them yet, with {_setting([name])} "
        "under [voting], or with an id for each in a file of prompts."
    )
    return Note(fact, code="documents_merged", file=file.table.name, column=name, prompts=prompts)
