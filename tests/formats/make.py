"""Make the fixture of the newest database format: python -m tests.formats.make

A fixture is a small arena with a row in every table, all of it made up. Once its format is
released it is never made again: it stands for the files that people have.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from arena.domain import Answer, Feedback, Reply
from arena.folder import open_folder
from arena.store import judges, tables
from arena.store.engine import migrate
from arena.voting.pool import PoolVoting
from tests.imports import import_responses
from tests.media import media_table
from tests.pools import pool, stocked

HERE = Path(__file__).parent


def fill(folder):
    voting = PoolVoting(stocked(folder, pool(prompts=3)))
    for voter in ("one", "two"):
        for choice in ("model_a", "model_b", "tie", "both_bad"):
            voting.vote(voter, voting.show(voter).token, Answer(choice))
    voting.vote("two", voting.show("two").token, Answer("tie", Feedback(("Clearer",), "Süß, 好")))
    drawn = media_table(folder.path / "given", models=("ant",), prompts=1, prompt_files=True)
    import_responses(folder.db, drawn)
    rows = {
        tables.calls: {"contestant_id": 1, "response_id": 1, "status": "complete"}
        | {"input_tokens": 3, "output_tokens": 5},
        tables.check_items: {"token": "check", "voter_id": 1, "expected": "model_a"}
        | {"item": {"name": "sum", "prompt": "1 + 1?", "a": "2", "b": "3"}, "answer": "model_a"},
        tables.rulings: {"kind": "battle", "target_id": 1, "excluded": True, "reason": "a trial"},
    }
    with folder.db.write() as connection:
        answer = {"battle_id": 2, "metric": "clarity", "winner": "model_b", "strength": 2}
        connection.execute(tables.criterion_votes.insert().values(answer))
        receipt = {"key": "of an id", "digest": "of a vote", "battle_id": 3}
        connection.execute(tables.receipts.insert().values(receipt))
        judge = judges.save(connection, judges.StoredJudge(0, "big", "big", {"rubric": "Be fair."}))
        judges.put_reply(connection, judge, (1, 2, ""), "A", Reply("Shorter. [[A]]"))
        for table, row in rows.items():
            connection.execute(table.insert().values(**row, created_at=1_700_000_000))


def main():
    target = HERE / f"{migrate.revisions()[-1]}.db"
    with TemporaryDirectory() as scratch:
        Path(scratch, "arena.toml").touch()
        folder = open_folder(Path(scratch))
        with closing(folder.db):
            fill(folder)
        with closing(sqlite3.connect(Path(scratch, "arena.db"))) as made:
            target.unlink(missing_ok=True)
            made.execute("VACUUM INTO ?", (str(target),))
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
