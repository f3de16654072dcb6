"""Faults of the machine, while people vote. ARENA_TEST_KILLS sets how often the server dies."""

import asyncio
import os
import random
import resource
import sqlite3
import stat
from contextlib import closing, suppress

import pytest

from arena.domain import OUTCOMES
from arena.store.engine import sqlite
from tests.test_faults.steps import query, returning, seated, status_after_voting, stored_votes

pytestmark = pytest.mark.sqlite

NOT_SAVED = "Your vote was not saved. Please send it again"


class Crowd:
    """Voters flat out, each of whom sends an unanswered vote again."""

    def __init__(self, voters):
        self.voters, self.acknowledged = voters, []
        self._rng = random.Random(0)
        self._unanswered = {}

    async def vote(self, voter):
        token = voter.token
        choice = self._unanswered.setdefault(token, self._rng.choice(OUTCOMES))
        await voter.vote(choice)
        self.acknowledged.append((token, self._unanswered.pop(token)))

    async def until_cut_off(self, voter):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                await self.vote(voter)

    async def cast(self, votes, then):
        """Vote, and call ``then`` in the thick of it. It must end the server."""
        enough = len(self.acknowledged) + votes
        voting = asyncio.gather(*map(self.until_cut_off, self.voters))
        while len(self.acknowledged) < enough and not voting.done():
            await asyncio.sleep(0.01)
        assert not voting.done(), voting.result()
        await asyncio.to_thread(then)
        await voting


async def crowd_at(url, size=20):
    return Crowd([await seated(url) for _ in range(size)])


def test_kill_9_loses_no_acknowledged_vote_and_counts_none_twice(arena, start):
    async def story():
        server = start("serve", arena, "--port", 0)
        crowd, in_doubt = await crowd_at(server.address()), 0
        for _ in range(int(os.environ.get("ARENA_TEST_KILLS", "3"))):
            await crowd.cast(40, server.kill)
            server = start("serve", arena, "--port", 0)  # it, not the test, recovers the log
            crowd.voters = [returning(voter, server.address()) for voter in crowd.voters]
            stored = stored_votes(arena / "arena.db")
            assert set(crowd.acknowledged) <= set(stored)
            in_doubt += len(stored) - len(crowd.acknowledged)
            await asyncio.gather(*map(crowd.vote, crowd.voters))
            assert stored_votes(arena / "arena.db") == sorted(crowd.acknowledged)
        print(f"{len(crowd.acknowledged)} votes; {in_doubt} were stored but not yet answered")

    asyncio.run(story())
    assert query(arena / "arena.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_backup_made_during_voting_is_whole_and_can_be_restored(arena, start, run, tmp_path):
    backup = tmp_path / "backup.db"

    async def story():
        server = start("serve", arena, "--port", 0)
        crowd, before = await crowd_at(server.address(), 5), []

        def back_up():
            before.extend(crowd.acknowledged)
            assert run("export", "database", backup, "--dir", arena).code == 0
            voter = returning(crowd.voters[0], server.address())
            asyncio.run(status_after_voting(voter))
            server.kill()

        await crowd.cast(30, back_up)
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600
        assert (arena / "arena.db-wal").stat().st_size  # stale from here on

        (arena / "replaced").mkdir()  # the steps in docs/operating.md
        for file in arena.glob("arena.db*"):
            file.rename(arena / "replaced" / file.name)
        (arena / "arena.db").write_bytes(backup.read_bytes())

        restored = stored_votes(arena / "arena.db")
        assert set(before) <= set(restored) <= set(stored_votes(arena / "replaced" / "arena.db"))
        assert start("check", "--dir", arena).code() == 0
        assert query(arena / "arena.db", "PRAGMA journal_mode") == [("wal",)]
        voter = returning(crowd.voters[1], start("serve", arena, "--port", 0).address())
        await voter.deal()
        await voter.vote()
        assert query(arena / "arena.db", "SELECT count(*) FROM voter") == [(5,)]

    asyncio.run(story())


async def counts_once_when_sent_again(voters, arena):
    assert stored_votes(arena / "arena.db") == []
    for _ in range(2):
        for status in await asyncio.gather(*map(status_after_voting, voters)):
            assert "Vote saved" in status
    assert stored_votes(arena / "arena.db") == sorted((voter.token, "tie") for voter in voters)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_vote_that_meets_a_full_disk_can_be_sent_again(arena, start):
    async def story():
        server = start("serve", arena, "--port", 0)
        voter = await seated(server.address())
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (8192, usual[1]))
        assert NOT_SAVED in await status_after_voting(voter)
        server.says("(?i)disk space")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        await counts_once_when_sent_again([voter], arena)

    asyncio.run(story())


def test_a_vote_that_meets_a_read_only_database_can_be_sent_again(arena, start):
    async def story():
        server = start("serve", arena, "--port", 0)
        voter = await seated(server.address())
        server.kill()
        for file in arena.glob("arena.db*"):
            file.chmod(0o444)
        server = start("serve", arena, "--port", 0)
        voter = returning(voter, server.address())
        assert NOT_SAVED in await status_after_voting(voter)
        server.says("write access")
        for file in arena.glob("arena.db*"):
            file.chmod(0o644)
        assert stored_votes(arena / "arena.db") == []
        for _ in range(50):  # a background reader may hold a read-only connection for a moment
            if "Vote saved" in await status_after_voting(voter):
                break
            await asyncio.sleep(0.1)
        assert "Vote saved" in await status_after_voting(voter)
        assert stored_votes(arena / "arena.db") == [(voter.token, "tie")]

    asyncio.run(story())


def wait_one_second():
    sqlite.BUSY_SECONDS = 1


def test_200_voters_share_one_wait_for_a_locked_database_and_can_send_again(arena, start):
    async def story():
        server = start("serve", arena, "--port", 0, prepare=wait_one_second)
        url = server.address()
        voters = await asyncio.gather(*(seated(url) for _ in range(200)))
        with closing(sqlite3.connect(arena / "arena.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            voters = [returning(voter, url) for voter in voters]
            answers = asyncio.gather(*map(status_after_voting, voters))
            # If each waited their own second, it would take 200.
            assert all(NOT_SAVED in status for status in await asyncio.wait_for(answers, 60))
        server.says("Another program is writing")
        await counts_once_when_sent_again([returning(voter, url) for voter in voters], arena)

    asyncio.run(story())
