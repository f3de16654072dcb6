"""The settings that the operator may save from the browser, and pausing or closing the study."""

import secrets
import time
from collections.abc import Mapping
from functools import reduce
from types import MappingProxyType
from typing import Any

from arena.analysis import preregistration
from arena.config import FILE_NAME, Config
from arena.config.edit import with_changes
from arena.config.load import config_text, parse_config
from arena.errors import ArenaError
from arena.files.write import replace_atomically
from arena.folder import Folder
from arena.store import pool, settings, study
from arena.store.engine.database import mark_changed
from arena.voting.live.matchmaking import require_live

EDITABLE = MappingProxyType(
    {
        "title": "Title",
        "question": "Question",
        "language": "Language",
        "study.instructions": "Instructions",
        "study.access": "Who may vote",
        "study.quota": "Votes from each person",
        "prolific.completion_code": "Prolific's completion code",
        "criteria": "Criteria",
        "voting.scale": "Scale",
        "voting.show": "Shown beside the prompt",
        "survey": "Survey",
        "study.consent": "Consent",
        "study.thanks": "Thanks",
        "study.show_results": "Who sees the results",
        "study.close_when_decided": "When voting ends",
    }
)
"""By key, with its name on the page. No endpoint, key, path or guard may ever be among them."""

_MIXED = "Earlier and later votes would be counted together, though "
_SPOILS = MappingProxyType(
    {
        "question": f"{_MIXED}they answer different questions.",
        "study.instructions": f"{_MIXED}their voters had different instructions.",
        "criteria": "A reworded criterion mixes two questions, and a new one has no earlier votes.",
        "voting.scale": f"{_MIXED}they were given on different scales.",
        "voting.show": f"{_MIXED}their voters saw different things.",
        "study.access": "Different people would vote, and some who have begun may be shut out.",
        "study.quota": "The verdict keeps to the size that was planned when voting began.",
        "survey": "Those who have begun are not asked again, so their answers may not match.",
    }
)


def value_of(config: Config, key: str) -> Any:
    return reduce(getattr, key.split("."), config)


class SettingsFile:
    """``arena.toml`` as it is now, which may differ from what ``folder`` was opened with."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.path / FILE_NAME
        self._text = config_text(self._path)
        self.config = parse_config(self._text, FILE_NAME)

    def risks(self, changes: Mapping[str, Any]) -> dict[str, str]:
        """How saving would spoil a study that has votes or a frozen plan, by setting."""
        new, old = self._changed(changes)[1], self._folder.config
        with self._folder.db.read() as connection:
            if not (pool.votes_cast(connection) or settings.get(connection, preregistration.KEY)):
                return {}
        risks = {
            key: why for key, why in _SPOILS.items() if value_of(new, key) != value_of(old, key)
        }
        if new.deciding_criterion != old.deciding_criterion:
            risks.setdefault("criteria", "The verdict would follow another criterion.")
        return risks

    def save(self, changes: Mapping[str, Any]) -> None:
        """Write the file, and have every server of this arena reload it. None removes a key."""
        text, config = self._changed(changes)
        # The transaction keeps any other process from saving at the same moment.
        with self._folder.db.write() as connection:
            if "live" in config.voting_modes(pool_is_empty=pool.is_empty(connection)):
                require_live(config)
            if config_text(self._path) != self._text:
                raise ArenaError(
                    f"{FILE_NAME} was changed just now, so nothing was saved. Try again.",
                    code="settings_changed",
                )
            settings.put(connection, settings.LAST_SAVE, secrets.token_hex(8))
            if text != self._text:
                replace_atomically(self._path, text.encode())

    def _changed(self, changes: Mapping[str, Any]) -> tuple[str, Config]:
        if barred := sorted(changes.keys() - EDITABLE.keys()):
            message = f"'{barred[0]}' can be set only in {FILE_NAME} itself."
            raise ArenaError(message, code="not_editable", keys=barred)
        text = with_changes(self._text, changes)
        return text, parse_config(text)


def study_is_closed(folder: Folder) -> bool:
    with folder.db.read() as connection:
        return study.is_closed(connection, folder.config.study)


def close_study(folder: Folder) -> None:
    """Take no vote from this transaction on, in any process. The first time is the final look."""
    with folder.db.write() as connection:
        if settings.get(connection, settings.CLOSED_BY_OPERATOR) is None:
            settings.put(connection, settings.CLOSED_BY_OPERATOR, time.time())
            study.store_first_close(connection, folder.config.study)
            mark_changed(connection)  # results say how many votes are left


def pause_study(folder: Folder) -> None:
    """Take no person's vote until ``reopen_study``. The plan and its final look are left alone."""
    with folder.db.write() as connection:
        if settings.get(connection, settings.PAUSED) is None:
            settings.put(connection, settings.PAUSED, time.time())


def reopen_study(folder: Folder) -> None:
    """Take votes again, after a pause or a closing of either kind."""
    with folder.db.read() as connection:
        decided = settings.get(connection, settings.CLOSED) is not None
    if decided and folder.config.study.close_when_decided:  # it would close itself again
        file, change = SettingsFile(folder), {"study.close_when_decided": False}
        if risks := file.risks(change):
            raise ArenaError(
                f"The study was not reopened, as that would put into effect edits of {FILE_NAME} "
                f"that could spoil it: {', '.join(EDITABLE[key] for key in risks)}. Undo them, or "
                "press Save under Study to read the warning and confirm them. Then reopen it.",
                code="unconfirmed_settings",
                keys=list(risks),
            )
        file.save(change)
    with folder.db.write() as connection:
        settings.put(connection, settings.CLOSED_BY_OPERATOR, None)
        settings.put(connection, settings.PAUSED, None)
        mark_changed(connection)
