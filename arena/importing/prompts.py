"""``PromptIndex``: finds the stored prompt that a file means, by its text or by an id."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from arena.errors import ArenaError
from arena.files.responses import PoolFile
from arena.files.vote_texts import reads_as_text
from arena.importing.same_text import (
    SameText,
    is_document,
    key_with_documents,
    names_in_key,
    row_id,
    telling_columns,
)
from arena.privacy import text_label
from arena.store import content, media
from arena.store.battles import FOLLOWS
from arena.store.content import StoredPrompt, StoredResponse
from arena.store.engine.database import Connection
from arena.store.tables import text_key
from arena.text import comparable, listed, quoted
from ratings.internal import Note

LIKE_AN_ID = r"(?:[A-Za-z]+[_-]?)?[0-9]+|[0-9A-Fa-f-]{16,}"


def _likeness(turns: Sequence[str], media_id: int | None = None) -> str:
    """What prompts share if they read the same. A stored ``text_key`` is stricter."""
    return text_key(*map(comparable, turns)) + (f" {media_id}" if media_id else "")


def _turns(file: PoolFile, row: int) -> list[str]:
    return [file.prompt_texts[row] or "", *file.later_prompts[row]]


class PromptIndex:
    """The arena's prompts during one import. Ids given in this import outrank older ones."""

    def __init__(self, connection: Connection) -> None:
        self.by_id: dict[int, StoredPrompt] = {}
        self.by_text: dict[str, StoredPrompt] = {}
        """The prompts of the pool and of live battles."""
        self._alike: dict[str, StoredPrompt] = {}
        self.media_ids = media.ids_by_hash(connection)
        self._with_media: dict[str, list[StoredPrompt]] = {}
        """The prompts that have an image or a sound, by their text alone."""
        self._same_text: dict[str, SameText] = {}
        """For each text that several documents share, its prompts."""
        self._of_votes: dict[str, StoredPrompt] = {}
        """The prompts whose text came with imported votes."""
        self._named_by_text: dict[str, StoredPrompt] = {}
        self.changed: list[StoredPrompt] = []
        self._without_text: dict[str | None, StoredPrompt] = {}
        self.bare_ids: dict[int, str | None] = {}
        """The outside id of each prompt that had no text when this import began, or has none."""
        self._given_now: dict[str, dict[str, StoredPrompt]] = {}
        self._given_before: dict[str, dict[str, StoredPrompt]] = {}
        self.catch_up(connection)

    def catch_up(self, connection: Connection) -> None:
        """Read the prompts that have been added since the last reading, by any process."""
        for prompt in content.all_prompts(connection, after=next(reversed(self.by_id), 0)):
            self.by_id[prompt.id], name = prompt, prompt.outside_id
            if prompt.media_id:
                self._with_media.setdefault(_likeness(prompt.turns), []).append(prompt)
            if key := prompt.text_key:
                self.by_text[key] = prompt
                if not names_in_key(prompt):
                    self._alike[_likeness(prompt.turns, prompt.media_id)] = prompt
                for id_ in filter(None, (name, text_label(key))):
                    self._given_before.setdefault(id_, {})[key] = prompt
                continue
            self._without_text[name], self.bare_ids[prompt.id] = prompt, name
            if FOLLOWS not in prompt.attributes:
                if prompt.text:
                    self._of_votes[_likeness(prompt.turns)] = prompt
                if name and reads_as_text(name):
                    self._named_by_text[comparable(name)] = prompt

    def tell_apart(self, files: Sequence[PoolFile], shown: Collection[str]) -> None:
        """Find the texts that stand for several prompts, in these files or in earlier ones."""
        rows: dict[str, list[tuple[PoolFile, int]]] = {}
        for file in files:
            columns = file.attributes.items()
            if any(n in shown or any(is_document(n, c) for c in cells) for n, cells in columns):
                for row, text in enumerate(file.prompt_texts):
                    if text is not None:
                        rows.setdefault(_likeness(_turns(file, row)), []).append((file, row))
        stored: dict[str, list[StoredPrompt]] = {}
        if rows or any(map(names_in_key, self.by_text.values())):
            for prompt in self.by_text.values():
                stored.setdefault(_likeness(prompt.turns), []).append(prompt)
        for likeness in rows | stored:
            prompts = stored.get(likeness, [])
            names = {name for prompt in prompts for name in names_in_key(prompt)}
            if names := names.union(telling_columns(rows.get(likeness, []), prompts, shown)):
                self._same_text[likeness] = SameText(names, prompts)

    def documents(self, file: PoolFile, row: int) -> dict[str, Any]:
        """The attributes that tell a row's prompt from others with its text."""
        same = self._same_text.get(_likeness(_turns(file, row))) if self._same_text else None
        return same.documents(file, row) if same else {}

    def add_file(self, file: PoolFile) -> list[str]:
        """Add the prompts whose text a file gives, and return any cautions."""
        first_keys: dict[str, str] = {}
        renamed = set()
        rows = zip(file.prompt_texts, file.prompt_ids, file.hashes("prompt_file"), strict=True)
        # A document may be given once, and meant by its id in other rows.
        in_order = sorted(enumerate(rows), key=lambda one: not self.documents(file, one[0]))
        for row, (text, id_, sha256) in in_order:
            if text is None:
                continue
            prompt = self.of_row(file, row, sha256) or self._add(file, row, sha256)
            key = str(prompt.text_key)
            if id_ is None:
                continue
            if first_keys.setdefault(id_, key) != key:
                name, place = file.table.name, file.table.place(row)
                message = (
                    f"{name}: the id {quoted(id_)} stands for a different prompt "
                    f"on {place}. Give each prompt an id of its own."
                )
                raise ArenaError(
                    message, code="duplicate_prompt_id", file=name, id=id_, place=place
                )
            self._given_now.setdefault(id_, {})[key] = prompt
            if id_ not in (prompt.outside_id, text_label(key)):
                if prompt.outside_id is None:
                    prompt.outside_id = id_
                    self.changed.append(prompt)
                else:
                    renamed.add(id_)
        fact = (
            f"{file.table.name}: {len(renamed):,} of its ids are for a prompt that already has "
            "another. Files that use those ids must be imported in one command with this file."
        )
        return [Note(fact, code="second_prompt_id", file=file.table.name)] if renamed else []

    def with_text(self, turns: Sequence[str]) -> StoredPrompt | None:
        return self.by_text.get(text_key(*turns)) or self._alike.get(_likeness(turns))

    def of_row(self, file: PoolFile, row: int, sha256: str | None) -> StoredPrompt | None:
        """The prompt with a row's text and file. A table of responses need not repeat the file."""
        turns = _turns(file, row)
        if self._same_text and (same := self._same_text.get(_likeness(turns))):
            return self._among(same, file, row, sha256)
        if sha256:
            return self._alike.get(_likeness(turns, self.media_ids[sha256]))
        plain = self.with_text(turns)
        if not self._with_media or file.models is None or "prompt_file" in file.roles:
            return plain
        alike, id_ = self._with_media.get(_likeness(turns), []), file.prompt_ids[row]
        if named := [prompt for prompt in alike if id_ and prompt.outside_id == id_]:
            alike, plain = named, None
        if len(alike) > 1 and not plain:
            name, place = file.table.name, file.table.place(row)
            message = (
                f"{name}: {len(alike):,} prompts have the text on {place}, each with another "
                "image or sound. Add a prompt_id or prompt_file column to say which is meant."
            )
            raise ArenaError(message, code="ambiguous_prompt", file=name, place=place)
        return plain or next(iter(alike), None)

    def _among(
        self, same: SameText, file: PoolFile, row: int, sha256: str | None
    ) -> StoredPrompt | None:
        found = same.matches(file, row)
        if sha256 or file.models is None or "prompt_file" in file.roles:
            found = [one for one in found if one.media_id == self.media_ids.get(sha256 or "")]
        if len(found) > 1 and (id_ := file.prompt_ids[row]):
            found = [one for one in found if one.outside_id == id_] or found
        if len(found) > 1:
            name, place = file.table.name, file.table.place(row)
            message = (
                f"{name}: {len(found):,} prompts have the text on {place}, and differ in "
                f"{listed(same.names)}. Add that, or a prompt_id column, to say which is meant."
            )
            raise ArenaError(message, code="ambiguous_prompt", file=name, place=place)
        return next(iter(found), None)

    def _add(self, file: PoolFile, row: int, sha256: str | None) -> StoredPrompt:
        turns, id_, documents = _turns(file, row), file.prompt_ids[row], self.documents(file, row)
        media_id = self.media_ids[sha256] if sha256 else None
        likeness = _likeness(turns, media_id)
        known = self._known_before(turns, likeness, id_)
        if documents and known and (id_ is None or known.outside_id != id_):
            known = None  # votes that give only the text could be on any of its documents
        prompt = known or StoredPrompt(outside_id=id_)
        self._without_text.pop(prompt.outside_id, None)
        if self._is_named_by(prompt, turns[0]) or not prompt.outside_id:
            prompt.outside_id = id_
        prompt.text_key, prompt.text = text_key(*turns), turns[0]
        prompt.follow_ups = turns[1:] or None
        if sha256:
            prompt.text_key, prompt.media_id = text_key(*turns, f"\0{sha256}"), media_id
            self._with_media.setdefault(_likeness(turns), []).append(prompt)
        if documents:
            prompt.text_key = key_with_documents(prompt.text_key, documents)
            prompt.attributes.update(documents)
        else:
            self._alike[likeness] = prompt
        if self._same_text and (same := self._same_text.get(_likeness(turns))):
            same.add(prompt, row_id(file, row))
        self.by_text[prompt.text_key] = prompt
        self.changed.append(prompt)
        return prompt

    def _known_before(
        self, turns: list[str], likeness: str, id_: str | None
    ) -> StoredPrompt | None:
        """The prompt that votes or responses have named already, by this id or by this text."""
        by_text = self._named_by_text.get(comparable(turns[0])) if len(turns) == 1 else None
        of_votes = self._of_votes.get(likeness)
        if of_votes and id_ and of_votes.outside_id not in (None, id_):
            of_votes = None  # it keeps its id, and later files may use this one
        named = (self._without_text.get(id_) if id_ else None, by_text, of_votes)
        free = (prompt for prompt in named if prompt and not prompt.text_key)
        return next((p for p in free if p.text is None or _likeness(p.turns) == likeness), None)

    @staticmethod
    def _is_named_by(prompt: StoredPrompt, text: str) -> bool:
        name = prompt.outside_id or ""
        return not re.fullmatch(LIKE_AN_ID, name) and comparable(name) == comparable(text)

    def knows(self, id_: str) -> bool:
        return id_ in self._given_now or id_ in self._given_before

    def with_id(self, id_: str, file: str) -> StoredPrompt | None:
        """The prompt with a text that has this id."""
        found = self._given_now.get(id_) or self._given_before.get(id_, {})
        if len(found) > 1:
            message = (
                f"{file}: the id {quoted(id_)} belongs to {len(found)} different prompts. "
                "Import this file in one command with its own prompts file and no other, or give "
                "each prompt's text in place of its id."
            )
            raise ArenaError(message, code="ambiguous_prompt_id", file=file, id=id_)
        return next(iter(found.values()), None)

    def named_by(self, reference: str, file: str) -> StoredPrompt | None:
        """The prompt with this id or text."""
        found = None
        if self.by_text:
            found = self.with_id(reference, file) or self.with_text([reference])
        found = found or self._without_text.get(reference)
        return found or (self._of_votes.get(_likeness([reference])) if self._of_votes else None)

    def for_vote(self, reference: str, file: str) -> StoredPrompt:
        """That prompt; failing that, one that is known by the id alone."""
        return self.named_by(reference, file) or self.without_text(reference)

    def twins(self) -> dict[int, int]:
        """For each prompt that earlier votes named, the pool's that they would be joined to now."""
        twins = {}
        for prompt in (
            (*self._without_text.values(), *self._of_votes.values()) if self.by_text else ()
        ):
            name = prompt.outside_id or prompt.text or ""
            named = self._given_now.get(name) or self._given_before.get(name, {})
            if twin := next(iter(named.values()), None) or self.with_text([name]):
                twins[prompt.id] = twin.id
        return twins

    def for_texts(self, turns: list[str], named: StoredPrompt | None) -> StoredPrompt:
        """The prompt that a vote's responses answer. ``named`` is the one that the vote names."""
        if named and named.text is None and self._is_named_by(named, turns[0]):
            if not named.id:  # or its text would be stored twice
                self._without_text.pop(named.outside_id, None)
                named.outside_id = None
            self._give_text(named, turns[:1])
        likeness = _likeness(turns)
        if named and named.text and (named.turns == turns or _likeness(named.turns) == likeness):
            return named
        found = self._alike.get(likeness) or self._of_votes.get(likeness)
        return found or self._give_text(
            named if named and named.text is None else StoredPrompt(), turns
        )

    def _give_text(self, prompt: StoredPrompt, turns: list[str]) -> StoredPrompt:
        prompt.text, prompt.follow_ups = turns[0], turns[1:] or None
        self._of_votes.setdefault(_likeness(turns), prompt)
        self.changed.append(prompt)
        return prompt

    def without_text(self, id_: str) -> StoredPrompt:
        if id_ not in self._without_text:
            self._without_text[id_] = StoredPrompt(outside_id=id_)
            self.changed.append(self._without_text[id_])
        return self._without_text[id_]

    def awaited_by(self, response: StoredResponse) -> StoredPrompt | None:
        """The prompt whose text this import gives, for a response that had only its id."""
        id_ = self.bare_ids.get(response.prompt_id) or ""
        found = self._given_now.get(id_, {})
        if len(found) > 1:
            message = (
                f"Earlier responses wait for the prompt {quoted(id_)}, and these files give "
                "that id to different prompts. Import theirs first, alone."
            )
            raise ArenaError(message, code="ambiguous_prompt_id", id=id_)
        return next(iter(found.values()), None)

    def save(self, connection: Connection) -> None:
        content.save(connection, self.changed)
        self.bare_ids |= {p.id: p.outside_id for p in self.changed if not p.text_key}
        self.changed = []
