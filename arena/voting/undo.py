"""Taking back a mis-keyed answer, while the names are hidden and nothing has been voted since."""

from dataclasses import replace

from arena.store import battles, voters
from arena.store.attention_checks import AttentionCheck
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection
from arena.voting.eligibility import VoterAccess
from arena.voting.votes import Screen, VoteStatus


def last_answer(connection: Connection, voter_id: int, met: list[AttentionCheck]) -> str:
    """The token of what the voter answered last, be it a battle or a check item."""
    answers = [(c.token, c.created_at + c.seconds) for c in met if c.seconds is not None]
    answers.append(battles.last_vote(connection, voter_id) or ("", 0.0))
    return max(answers, key=lambda answer: answer[1])[0]


def take_back(
    connection: Connection, entry: VoterAccess, battle: StoredBattle | None, last: str
) -> StoredBattle | None:
    """The battle that takes its place, if this one may be undone."""
    if entry.barred or not battle or battle.token != last:
        return None
    if battle.state != "voted" or battle.revealed:
        return None
    not_finished(connection, entry)
    return battles.undo(connection, battle)


def not_finished(connection: Connection, entry: VoterAccess) -> None:
    if entry.standing.finished_at:
        voters.update(connection, entry.voter_id, finished_at=None)


def offered(screen: Screen, entry: VoterAccess, token: object) -> Screen:
    """A completion code, like a name, cannot be taken back once it has been shown."""
    final = entry.barred or screen.reveal or screen.was_check
    if final or (screen.ending and screen.ending.code):
        return screen
    return replace(screen, undo=str(token))


def refusal(battle: StoredBattle | None) -> VoteStatus:
    return VoteStatus.ALREADY_UNDONE if battle and battle.state == "undone" else VoteStatus.TOO_LATE
