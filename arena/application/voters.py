"""An application's voters, who are known by its ids and admitted by the page's rules."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType

from arena.errors import ArenaError
from arena.files.addresses import without_addresses
from arena.folder import Folder
from arena.store import voters
from arena.store.engine.database import Connection
from arena.voting.eligibility import OUTSIDE, Eligibility, StopReason, VoterAccess
from arena.voting.onboarding import consent_version, store_consent
from arena.voting.screen import VoteScreen, VoteStatus

STOPS = MappingProxyType(
    {
        StopReason.NOT_INVITED: "This study admits only its own voters. As voter, give a name "
        "from `arena invite` or a participant's Prolific id.",
        StopReason.REVOKED: "This voter's invitation has been revoked.",
        StopReason.NO_CONSENT: "This voter has not consented. Show them the consent text, and "
        "once they agree, send its version as consent.",
        StopReason.CLOSED: "This study is closed, and takes no more votes.",
        StopReason.PAUSED: "Voting is paused. Send the vote again once the operator resumes it.",
        StopReason.FINISHED: "This voter has cast all the votes that the study asks of them.",
    }
)
_NOT_TAKEN: Mapping[VoteStatus | None, str] = MappingProxyType(
    {
        VoteStatus.NOT_OPEN: "This voter has no open pair with that token. Ask for their pair.",
        VoteStatus.ALREADY_VOTED: "That pair has a different vote, which stands.",
        VoteStatus.TOO_SOON: "That came within click_guard_seconds of the pair, so it is taken "
        "for a double click. Let the voter answer again.",
        VoteStatus.UNHEARD: "The sounds cannot have been heard yet. Let the voter listen first.",
    }
)
_KEPT_OUT = (*OUTSIDE, StopReason.NO_CONSENT)
"""Any other voter who has to stop is shown an ending, which may hold a completion code."""


class KnownVoters:
    """Finds or admits an application's voters by their ids.

    An id means the same person here as in an import or an invitation. ``on_new`` is called before a
    new voter is stored, and may refuse them.
    """

    def __init__(self, folder: Folder, on_new: Callable[[], None] = lambda: None) -> None:
        self._db, self._key, self._on_new = folder.db, folder.db.signing_key, on_new
        self._study, self._eligibility = folder.config.study, Eligibility(folder.config)
        self._version = consent_version(self._study.consent)

    def admit(self, connection: Connection, name: str | None, consent: str | None) -> VoterAccess:
        """Store the voter and their consent, if they may vote. Otherwise nothing is stored."""
        name = name and without_addresses(name, self._key)
        who = voters.state_of_known(connection, name)
        access = self._eligibility.access_of(who)
        agrees = access.stop is StopReason.NO_CONSENT and consent == self._version
        if name is None or (access.stop and not agrees):
            return access
        if who.id is None:
            self._on_new()
            access = replace(access, state=who._replace(id=voters.add(connection, name)))
        if agrees:
            store_consent(connection, access.voter_id, self._study.consent)
            return self._eligibility.access_of(voters.state_of_known(connection, name))
        return access

    def seat(self, name: str, consent: str | None) -> str:
        """The hash by which pool voting knows this voter, whom it admits first."""
        with self._db.write() as connection:
            access = self.admit(connection, name, consent)
            if access.stop and (not access.voter_id or access.barred in _KEPT_OUT):
                raise self.refusal(access.stop)
            if (hashed := self._hash(connection, name)) is None:
                hashed = secrets.token_hex(32)  # of no token, so no cookie can pass for them
                voters.update(connection, access.voter_id, token_hash=hashed)
            return hashed

    def seated(self, name: str) -> str | None:
        """That hash, if they have one."""
        with self._db.read() as connection:
            return self._hash(connection, name)

    def if_taken(self, screen: VoteScreen | None) -> VoteScreen:
        """The screen after an answer, if that is stored. A voter who was never seated has none."""
        status = screen.status if screen else VoteStatus.NOT_OPEN
        if screen and status not in _NOT_TAKEN:
            return screen
        if (
            screen
            and screen.ending
            and status is VoteStatus.NOT_OPEN
            and screen.ending.stop in STOPS
        ):
            raise self.refusal(screen.ending.stop)
        raise ArenaError(_NOT_TAKEN[status], code=str(status))

    def refusal(self, stop: StopReason) -> ArenaError:
        asked = {"consent": self._study.consent, "version": self._version}
        values = asked if stop is StopReason.NO_CONSENT else {}
        return ArenaError(STOPS[stop], code=stop.value, advice="", **values)

    def _hash(self, connection: Connection, name: str) -> str | None:
        return voters.hash_of_known(connection, without_addresses(name, self._key))
