"""The operator's preview of pool voting, which only reads: no voter, battle or vote is stored."""

import random
import re

import pandas as pd

from arena.folder import Folder
from arena.media.shown import ShownFile
from arena.store import battles, pool
from arena.voting.eligibility import EndScreen, StopReason
from arena.voting.media import LISTEN_SECONDS, BattleFiles
from arena.voting.screen import VoteScreen
from arena.voting.shown_attributes import ShownAttributes

_TOKEN = re.compile(r"preview~([0-9]{1,9})~([0-9]{1,9})~([0-9]{1,9})")
"""The number of pairs that have been answered, and the two responses. It is all the state."""


class Preview:
    """A read-only preview of pool voting.

    For the operator alone, as a token of theirs can name any response. It blocks.
    """

    def __init__(self, folder: Folder, files: BattleFiles) -> None:
        self._db, self._config, self._files = folder.db, folder.config, files

    def screen(self, token: object, voted: bool) -> VoteScreen:
        """A pair at random, to follow the one that ``token`` names."""
        earlier = _TOKEN.fullmatch(str(token))
        votes = int(earlier[1]) + voted if earlier else 0
        if (quota := self._config.study.quota) and votes >= quota:
            return VoteScreen(votes, ending=self.ending())
        with self._db.read() as connection:
            entries = pd.DataFrame(pool.entries(connection), columns=["id", "prompt", "model"])
            entries = entries.sample(frac=1).drop_duplicates(["prompt", "model"])
            prompts = entries["prompt"][entries["prompt"].duplicated()].tolist()
            if not prompts:
                return VoteScreen(votes, pool_is_empty=True)
            prompt = random.choice(prompts)
            a, b = entries["id"][entries["prompt"] == prompt].tolist()[:2]
            return VoteScreen(
                votes,
                f"preview~{votes}~{a}~{b}",
                tuple(battles.exchanges_of(connection, a, b)),
                attributes=ShownAttributes(connection, self._config).of_prompt(connection, prompt),
                listen_seconds=LISTEN_SECONDS,
            )

    def ending(self) -> EndScreen:
        study = self._config.study
        prolific = study.access == "prolific"
        code = self._config.prolific.completion_code if prolific else ""
        return EndScreen(StopReason.FINISHED, study.thanks, code, prolific, study.show_results)

    def file(self, token: str, side: str) -> ShownFile | None:
        if not (named := _TOKEN.fullmatch(token)):
            return None
        with self._db.read() as connection:
            shown = battles.exchanges_of(connection, int(named[2]), int(named[3]))
        return self._files.of_exchange(token, shown[0], side) if shown else None
