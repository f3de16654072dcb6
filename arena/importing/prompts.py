"""``PromptIndex``: finds the stored prompt that a file means, by its text or by an id."""

from arena.errors import ArenaError
from arena.files.responses import PoolFile
from arena.files.table import Table
from arena.privacy import text_label
from arena.store import content
from arena.store.content import StoredPrompt, StoredResponse
from arena.store.engine.database import Connection
from arena.store.tables import text_key
from arena.text import quoted
from ratings.internal import Note


class PromptIndex:
    """The arena's prompts during one import. Ids given in this import outrank older ones."""

    def __init__(self, connection: Connection) -> None:
        stored = content.all_prompts(connection)
        self.by_text = {prompt.text_key: prompt for prompt in stored if prompt.text_key}
        self.changed: list[StoredPrompt] = []
        self._without_text = {p.outside_id: p for p in stored if not p.text_key}
        self.bare_ids = {p.id: p.outside_id for p in stored if not p.text_key}
        """The outside id of each prompt that had no text when this import began, or has none."""
        self._given_now: dict[str, dict[str, StoredPrompt]] = {}
        self._given_before: dict[str, dict[str, StoredPrompt]] = {}
        for key, prompt in self.by_text.items():
            for name in (prompt.outside_id, text_label(key)):
                if name:
                    self._given_before.setdefault(name, {})[key] = prompt

    def add_file(self, file: PoolFile) -> list[str]:
        """Add the prompts whose text a file gives, and return any cautions."""
        first_keys: dict[str, str] = {}
        renamed = set()
        for row, (text, id_) in enumerate(zip(file.prompt_texts, file.prompt_ids, strict=True)):
            if text is None:
                continue
            later = file.later_prompts[row]
            key = text_key(text, *later)
            prompt = self.by_text.get(key) or self._add(key, [text, *later], id_)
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

    def _add(self, key: str, turns: list[str], id_: str | None) -> StoredPrompt:
        # Votes or responses may have named this prompt by its id before its text was known.
        prompt = (self._without_text.pop(id_, None) if id_ else None) or StoredPrompt(
            outside_id=id_
        )
        prompt.text_key, prompt.text, prompt.follow_ups = key, turns[0], turns[1:] or None
        self.by_text[key] = prompt
        self.changed.append(prompt)
        return prompt

    def knows(self, id_: str) -> bool:
        return id_ in self._given_now or id_ in self._given_before

    def with_id(self, id_: str, table: Table) -> StoredPrompt | None:
        """The prompt with a text that has this id."""
        found = self._given_now.get(id_) or self._given_before.get(id_, {})
        if len(found) > 1:
            message = (
                f"{table.name}: the id {quoted(id_)} belongs to {len(found)} different prompts. "
                "Import this file in one command with its own prompts file and no other, or give "
                "each prompt's text in place of its id."
            )
            raise ArenaError(message, code="ambiguous_prompt_id", file=table.name, id=id_)
        return next(iter(found.values()), None)

    def for_vote(self, reference: str, table: Table) -> StoredPrompt:
        """The prompt with this id or text; failing that, one that is known by the id alone."""
        if not self.by_text:
            return self.without_text(reference)
        prompt = self.with_id(reference, table) or self.by_text.get(text_key(reference))
        return prompt or self.without_text(reference)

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
