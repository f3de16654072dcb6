"""``StoredTexts``: the texts of an arena's battles, found by id in its database."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from arena.analysis.battle_texts import BattleText, BattleTexts, Marks, Rows
from arena.domain import Attachment, Exchange
from arena.files.columns import named_attributes
from arena.store import battle_texts, content, media
from arena.store.engine.database import Database
from arena.store.engine.transfer import Ids
from arena.vote_set import VoteSet

_FEW = 3_000


class StoredTexts(BattleTexts):
    """The texts of an arena's battles, read from its database.

    It keeps ids alone. Texts that an import left as columns of the votes are found too. A battle
    may have several rows of votes, so all is looked up by battle.
    """

    def __init__(self, votes: VoteSet, db: Database, show: Sequence[str] = ()) -> None:
        super().__init__(votes)
        self._db, self._show = db, show

    @cached_property
    def held_out(self) -> Marks:
        with self._db.read() as connection:
            held = np.array(battle_texts.secret_prompts(connection), np.int64)
        return super().held_out | (self._using(held, held[:0]) if len(held) else False)

    @cached_property
    def reasons(self) -> "pd.Series":
        with self._db.read() as connection:
            given = battle_texts.reasons(connection)
        rows = np.flatnonzero(np.isin(self.ids, list(given)))
        return pd.Series([given[battle] for battle in self.ids[rows].tolist()], rows, dtype=object)

    def read(self, rows: Rows) -> list[BattleText]:
        ids = self.ids[rows].tolist()
        links = self._all_links if len(ids) > _FEW else self._links(ids)
        openings, turns = (part[part["battle"].isin(ids)] for part in links)
        named, turns = dict(openings.to_numpy().tolist()), turns.sort_values("number")
        matched = set(turns["battle"][turns["from_pool"]])
        prompts = {*named.values(), *turns["prompt"].tolist()}
        responses = {*turns["a"].tolist(), *turns["b"].tolist()}
        with self._db.read() as connection:
            asked = battle_texts.prompt_turns(connection, prompts)
            said = battle_texts.response_turns(connection, responses)
            if not media.any_stored(connection):
                prompts = responses = set()
            given = media.attachments(media.of_prompts(connection, prompts))
            made = media.attachments(media.of_responses(connection, responses))
            comments = battle_texts.comments(connection, ids)
            judged = battle_texts.judge_reasons(connection, ids)
            shown = {
                prompt: named_attributes(content.prompt_attributes(connection, prompt), self._show)
                for prompt in (set(named.values()) if self._show else ())
            }
        exchanges = defaultdict[int, list[Exchange]](list)
        for battle, prompt, a, b in turns[["battle", "prompt", "a", "b"]].to_numpy().tolist():
            parts = asked.get(prompt, [""]), said.get(a, []), said.get(b, [])
            files = given.get(prompt), made.get(a), made.get(b)
            for turn, texts in enumerate(zip(*parts, strict=False)):
                exchanges[battle].append(Exchange(*texts) if turn else Exchange(*texts, *files))
        found = []
        for battle, plain in zip(ids, super().read(rows), strict=True):
            own = tuple(exchanges[battle]) or plain.exchanges
            opening = (own and own[0].prompt) or asked.get(named[battle], [plain.prompt])[0]
            comment = comments.get(battle) or plain.comment
            beside = tuple(shown.get(named[battle], {}).items())
            file, why = given.get(named[battle]), judged.get(battle, ())
            found.append(BattleText(own, opening, comment, battle in matched, beside, file, why))
        return found

    def in_pool(self, row: int) -> list[tuple[str, tuple[str, ...], Attachment | None]]:
        with self._db.read() as connection:
            found = battle_texts.in_pool(connection, int(self.ids[row]))
            files = media.attachments(media.of_responses(connection, (one[0] for one in found)))
        return [(model, said, files.get(number)) for number, model, said in found]

    def containing(self, terms: Sequence[str], *, comments: bool) -> list[Marks]:
        with self._db.read() as connection:
            stored = battle_texts.search(connection, terms)
        found = super().containing(terms, comments=comments)
        for marks, (prompts, responses, commented) in zip(found, stored, strict=True):
            marks |= self._using(prompts, responses)
            if comments:
                marks |= np.isin(self.ids, commented)
        return found

    def _outside_pool(self) -> Marks:
        with self._db.read() as connection:
            others = np.array(battle_texts.prompts_outside_pool(connection), np.int64)
        return self._using(others, others[:0])

    def _using(self, prompt_ids: Ids, response_ids: Ids) -> Marks:
        """The votes on any of these prompts or responses, in any turn."""
        openings, turns = self._all_links
        among = np.isin(turns["a"], response_ids) | np.isin(turns["b"], response_ids)
        battles = (
            openings["battle"].to_numpy()[np.isin(openings["prompt"], prompt_ids)],
            turns["battle"].to_numpy()[among | np.isin(turns["prompt"], prompt_ids)],
        )
        return np.isin(self.ids, np.concatenate(battles))

    def _rows(self, battle_ids: Ids) -> Rows:
        """One of each battle's votes, or -1 if it has none that counts."""
        rows = np.full(max(self.ids.max(initial=0), battle_ids.max(initial=0)) + 1, -1)
        rows[self.ids] = np.arange(len(self.ids))
        return rows[battle_ids]

    @cached_property
    def _all_links(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._links(None)

    def _links(self, among: list[int] | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The opening prompts and the turns, as ``shown_responses`` gives them."""
        with self._db.read() as connection:
            openings, turns = battle_texts.shown_responses(connection, among)
        rows = self._rows(turns["battle"].to_numpy())
        turns, rows, frame = turns[rows >= 0], rows[rows >= 0], self.votes.frame
        # A vote with responses or lengths of its own was not cast on the pool's.
        other = np.zeros(len(turns), bool)
        for name in frame.columns.intersection(
            ["response_a", "response_b", "length_a", "length_b"]
        ):
            own = frame[name].iloc[rows]
            other |= own.notna().to_numpy() & (own.to_numpy() != np.asarray(turns.get(name)))
        return openings, turns[~(other & turns["from_pool"])]
