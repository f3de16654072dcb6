"""Importing prompts and responses into the pool."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from arena.config import Model
from arena.errors import ArenaError
from arena.files.columns import column_name, renamed_columns
from arena.files.responses import PoolFile
from arena.files.values import refuse_lookalikes
from arena.files.wide_tables import unknown_columns
from arena.importing.documents import document_notes
from arena.importing.media import ResponseKinds
from arena.importing.prompts import LIKE_AN_ID, PromptIndex
from arena.importing.same_text import names_in_key
from arena.importing.summary import Imported, already_imported
from arena.importing.withheld import (
    REASONING,
    failed_note,
    is_failure,
    join_waiting,
    match_turns,
    set_reasoning_apart,
    still_waiting,
    withhold,
)
from arena.store import content
from arena.store.content import StoredPrompt, StoredResponse
from arena.store.engine.database import Connection, mark_changed
from arena.store.imported_texts import IMPORTED, ResponseKey, response_ids, response_key
from arena.text import counted, listed
from ratings.internal import Note


@dataclass(frozen=True)
class _ResponseRow:
    """A row of a responses file, and the records that it stands for."""

    prompt: StoredPrompt
    response: StoredResponse
    attributes: dict[str, Any]


def load_pool(
    connection: Connection,
    index: PromptIndex,
    files: Sequence[PoolFile],
    models: Mapping[str, Model] | None = None,
    shown: Sequence[str] = (),
) -> Imported:
    """Add these files inside the caller's transaction.

    ``models`` supply terms for blinding, and ``shown`` names the attributes that voters see.
    """
    prompts_before = len(index.by_text)
    unread = [f for f in files if f.chosen or not content.source_name(connection, f.digest())]
    index.tell_apart(unread, {column_name(name) for name in shown})
    files, lines = _index_prompts(index, files)
    index.save(connection)
    pool = content.all_responses(connection)
    joined, said = join_waiting(index, pool)
    known = {response_key(response): response for response in pool}
    kinds = ResponseKinds(connection, pool)
    rows: list[_ResponseRow] = []
    read: list[tuple[PoolFile, list[StoredPrompt]]] = []
    described: set[str] = set()
    changed = bool(joined)
    for file in files:
        if (source_id := _new_source(connection, file, lines)) is None:
            continue
        changed = True
        prompts = _prompts_of(file, index, may_wait=all(f.models is not None for f in files))
        index.save(connection)
        lines += [*file.table.notes, _file_summary(file, prompts)]
        read.append((file, prompts))
        if file.models is None:
            described.update(file.attributes)
            for row, prompt in enumerate(prompts):
                prompt.attributes.update(_attributes(file, row))
            index.changed += prompts
        else:
            given = _responses_of(connection, file, prompts, source_id, index.media_ids)
            own = _rows_of(file, prompts, given, known, kinds)
            lines += _left_out(file, given, len(own))
            rows += own
    new = [response for response in known.values() if not response.id]
    lines += said + _cautions(rows, new) + withhold(connection, new, models or {})
    moved, placed = _place_attributes(rows, pool, described)
    index.changed += [row.prompt for row in rows]
    index.save(connection)
    # One that came with a vote becomes the pool's, so that its text is stored once.
    of_votes = response_ids(connection, IMPORTED) if new else {}
    for response in new if of_votes else ():
        response.id = of_votes.get(response_key(response), 0) if response.status != "waiting" else 0
    content.save(connection, joined + moved + [row.response for row in rows])
    if changed:
        mark_changed(connection)
    added = Imported(
        (*lines, *placed, *document_notes(read, shown), *still_waiting(index, pool + new)),
        len(index.by_text) - prompts_before,
        len(new),
    )
    return _with_coverage(added, index, pool + new)


def _new_source(connection: Connection, file: PoolFile, lines: list[str]) -> int | None:
    """The file's source id, or None if it was already imported in this way."""
    name, digest = file.table.name, file.digest()
    kind = "prompts" if file.models is None else "responses"
    if not (earlier := content.source_name(connection, digest)):
        return content.add_source(connection, name, digest, kind)
    # A wide sheet may have passed for prompts alone, or with too few models.
    if kind == "responses" and (file.chosen or content.source_id(connection, digest, "prompts")):
        return content.source_id(connection, digest)
    lines.append(already_imported(name, earlier))
    return None


def _index_prompts(
    index: PromptIndex, files: Sequence[PoolFile]
) -> tuple[list[PoolFile], list[str]]:
    """Index every file's prompts. Prompts files go first, so that the order never matters."""
    ready = []
    cautions: list[str] = []
    for file in sorted(files, key=lambda file: file.models is not None):
        if file.models is not None and not file.roles.keys() & {"prompt_id", "prompt_file"}:
            references = [(text or "").strip() for text in file.prompt_texts]
            if all(index.knows(text) or re.fullmatch(LIKE_AN_ID, text) for text in references):
                roles = {"prompt_id" if r == "prompt" else r: c for r, c in file.roles.items()}
                blank: list[str | None] = [None] * len(references)
                file = replace(file, roles=roles, prompt_texts=blank, prompt_ids=[*references])
                if not any(map(index.knows, references)):
                    fact = (
                        f"{file.table.name}: its prompts look like ids, and are read as ids. "
                        "If they are the text itself, add a prompt_id column beside them."
                    )
                    cautions.append(Note(fact, code="prompts_read_as_ids", file=file.table.name))
        cautions += index.add_file(file)
        ready.append(file)
    return ready, cautions


def _prompts_of(file: PoolFile, index: PromptIndex, *, may_wait: bool) -> list[StoredPrompt]:
    """Each row's prompt. If no id is known, the texts may come later; if some are, all must be."""
    rows = list(zip(file.prompt_texts, file.hashes("prompt_file"), file.prompt_ids, strict=True))
    waits = may_wait and not any(index.knows(id_ or "") for text, _, id_ in rows if text is None)

    def by_id(id_: str) -> StoredPrompt | None:
        return index.without_text(id_) if waits else index.with_id(id_, file.table.name)

    found = [
        by_id(id_ or "") if text is None else index.of_row(file, row, sha256)
        for row, (text, sha256, id_) in enumerate(rows)
    ]
    fix = "Import the prompts file that has it too, before this one or in the same command."
    unknown, column = [prompt is None for prompt in found], file.roles.get("prompt_id", "prompt")
    file.table.refuse(unknown, column, "has an id that no known prompt has", fix, code="unknown_id")
    return [prompt for prompt in found if prompt]


def _attributes(file: PoolFile, row: int) -> dict[str, Any]:
    return {name: cells[row] for name, cells in file.attributes.items() if cells[row] is not None}


def _responses_of(
    connection: Connection,
    file: PoolFile,
    prompts: list[StoredPrompt],
    source_id: int,
    media_ids: Mapping[str, int],
) -> dict[int, StoredResponse]:
    """The file's responses by row. Beside images or sounds, a row with nothing in it has none."""
    assert file.models is not None
    names = {file.roles["model"]: file.models}
    refuse_lookalikes(file.table, names, content.contestant_ids(connection))
    contestants = content.contestant_ids(connection, file.models.categories)
    hashes, given = file.hashes("response_file"), {}
    with_files = {prompt.id for prompt, sha256 in zip(prompts, hashes, strict=True) if sha256}
    rows = zip(prompts, file.models, file.cells("response"), hashes, strict=True)
    for row, (prompt, model, text, sha256) in enumerate(rows):
        needs_file = prompt.id in with_files or "response" not in file.roles
        if needs_file and not sha256 and (not text.strip() or is_failure(text)):
            continue
        response = given[row] = StoredResponse(prompt.id, contestants[model], source_id, text)
        response.media_id = media_ids[sha256] if sha256 else None
        response.follow_ups = file.later_responses[row] or None
        if prompt.text_key is None:
            response.status = "waiting"
        elif not match_turns(response, prompt):
            place = file.table.place(row)
            message = (
                f"{file.table.name}: the response on {place} has "
                f"{counted(len(response.turns), 'turn')}, but its prompt has "
                f"{1 + len(prompt.follow_ups or ())}. Check that the files belong together."
            )
            raise ArenaError(message, code="turns_differ", file=file.table.name, place=place)
    return given


def _rows_of(
    file: PoolFile,
    prompts: list[StoredPrompt],
    given: Mapping[int, StoredResponse],
    known: dict[ResponseKey, StoredResponse],
    kinds: ResponseKinds,
) -> list[_ResponseRow]:
    """The file's rows but for failed answers. Responses that are new are added to ``known``."""
    assert file.models is not None
    rows = []
    for row, response in given.items():
        prompt, plain = prompts[row], response.media_id is None
        if plain and any(map(is_failure, response.turns)):
            continue
        if response_key(response) not in known:
            set_reasoning_apart(response)
        if plain and response.attributes and not all(text.strip() for text in response.turns):
            continue  # it was cut off while it reasoned
        if kinds.any_media:
            name, place = file.table.name, file.table.place(row)
            kinds.check(response, f"{name}: the response on {place}", file=name, place=place)
        response = known.setdefault(response_key(response), response)
        attributes = _attributes(file, row)
        # Copies of a document may differ in their spacing, and it is still the prompt's.
        attributes |= {
            n: prompt.attributes[n] for n in names_in_key(prompt) if n in prompt.attributes
        }
        rows.append(_ResponseRow(prompt, response, attributes))
        if file.chosen:
            for name in file.models.categories:
                prompt.attributes.pop(column_name(name), None)
    return rows


def _left_out(file: PoolFile, given: Mapping[int, StoredResponse], kept: int) -> list[str]:
    name, lines = file.table.name, failed_note(file.table.name, len(given) - kept)
    if empty := len(file.table.cells) - len(given):
        fact = f"{name}: taken as not answered: {counted(empty, 'row')} with no file."
        lines.append(Note(fact, code="responses_without_file", file=name, responses=empty))
    return lines


def _place_attributes(
    rows: list[_ResponseRow], pool: list[StoredResponse], described: set[str]
) -> tuple[list[StoredResponse], list[str]]:
    """Give each column to the prompts or to the responses. Returns older responses that changed."""
    prompts = {row.prompt.id: row.prompt for row in rows}
    rivals = [response for response in pool if response.prompt_id in prompts]
    moved: list[StoredResponse] = []
    names: dict[str, list[str]] = {"prompts": [], "responses": []}
    for name in dict.fromkeys(name for row in rows for name in row.attributes):
        having = [row for row in rows if name in row.attributes]
        of_prompts = not any(name in rival.attributes for rival in rivals) and _constant(
            name, having
        )
        if not of_prompts and name not in described:
            # One model's file alone cannot show that a column varies; its rival's just has.
            for rival in rivals:
                if name in prompts[rival.prompt_id].attributes:
                    rival.attributes.setdefault(name, prompts[rival.prompt_id].attributes[name])
                    moved.append(rival)
            for rival in rivals:
                if name not in names_in_key(prompts[rival.prompt_id]):
                    prompts[rival.prompt_id].attributes.pop(name, None)
        for row in having:
            (row.prompt if of_prompts else row.response).attributes[name] = row.attributes[name]
        names["prompts" if of_prompts else "responses"].append(name)
    return moved, [
        Note(f"Attributes of {owner}: {listed(n)}.", code=f"attributes_of_{owner}", columns=n)
        for owner, n in names.items()
        if n
    ]


def _constant(name: str, rows: list[_ResponseRow]) -> bool:
    """Whether each prompt has one value. A response sent again may correct the stored one."""
    values = {
        row.prompt.id: row.prompt.attributes[name]
        for row in rows
        if not row.response.id and name in row.prompt.attributes
    }
    return name != "correct" and all(
        values.setdefault(row.prompt.id, row.attributes[name]) == row.attributes[name]
        for row in rows
    )


def _file_summary(file: PoolFile, prompts: list[StoredPrompt]) -> Note:
    what = counted(len({prompt.id for prompt in prompts}), "prompt")
    if file.models is not None:
        what = f"{counted(len(prompts), 'response')} to {what}, by {listed(file.models.categories)}"
    fact, advice = f"{file.table.name}: {what}.{renamed_columns(file.roles)}", ""
    if file.models is None:
        fact += " It has no model and response columns, so it holds prompts only."
    if file.models is None and file.attributes:
        fact += f" Attributes: {listed(file.attributes)}."
        if len(unknown_columns(file.attributes)) > 1:
            advice = "If some hold a model's responses, use --column models=FIRST,SECOND."
    if conversations := len({prompt.id for prompt in prompts if prompt.follow_ups}):
        fact += f" Voters see every turn of the {conversations:,} with several."
    return Note(fact, code="pool_read", advice=advice, file=file.table.name, rows=len(prompts))


def _cautions(rows: list[_ResponseRow], new: list[StoredResponse]) -> list[str]:
    lines: list[str] = []
    if repeats := len(rows) - len(new):
        fact = f"Not added again: {counted(repeats, 'repeated response')}."
        lines.append(Note(fact, code="duplicate_responses", responses=repeats))
    if reasoned := sum(REASONING in response.attributes for response in new):
        fact = (
            f"Reasoning is set apart, and not shown to voters, in {counted(reasoned, 'response')}."
        )
        lines.append(Note(fact, code="reasoning_set_apart", responses=reasoned))
    if empty := sum(not (response.text.strip() or response.media_id) for response in new):
        fact = f"Kept, and shown to voters as empty: {counted(empty, 'response')} with no text."
        lines.append(Note(fact, code="empty_responses", responses=empty))
    return lines


def _with_coverage(added: Imported, index: PromptIndex, pool: list[StoredResponse]) -> Imported:
    answered = defaultdict(set)
    for response in pool:
        if response.status == "pool":
            answered[response.prompt_id].add(response.contestant_id)
    models = set().union(*answered.values())
    prompts = index.by_text.values()
    usable = sum(len(answered[prompt.id]) > 1 for prompt in prompts)
    fact = (
        f"Added {counted(added.prompts, 'prompt')} and {counted(added.responses, 'response')}. "
        f"The pool has {counted(usable, 'usable prompt')} and {counted(len(models), 'model')}."
    )
    lines = [Note(fact, code="pool_added", prompts=added.prompts, responses=added.responses)]
    for number, fault in ((1, "a response from only one model"), (0, "no response")):
        if short := [prompt.text or "" for prompt in prompts if len(answered[prompt.id]) == number]:
            fact = (
                f"Cannot be used yet: {counted(len(short), 'prompt')} with {fault}, such as "
                f"{listed(short[:1])}. Voters see a prompt once two models have answered it."
            )
            lines.append(Note(fact, code="unusable_prompts", prompts=len(short), models=number))
    unusable = len(prompts) - usable
    return replace(
        added, lines=(*added.lines, *lines), usable_prompts=usable, unusable_prompts=unusable
    )
