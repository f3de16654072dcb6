from dataclasses import replace

import pytest

from arena.admin.prolific_payments import approval_frame
from arena.config.schema import Prolific
from arena.domain import Answer
from arena.export.tables import export_approvals
from arena.importing.run import import_tables
from arena.store import attention_checks
from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from tests.pools import sql, stocked
from tests.test_arena.voting.steps import refused
from tests.test_arena.voting.test_eligibility import PAID, cast, follow, participant

HEADING = "Submission id,Participant id,Status,Started at,Time taken,Completion code,Age,Sex\n"


def written(folder, text, name="people.csv"):
    (folder.path / name).write_text(text, encoding="utf-8-sig", newline="")
    return folder.path / name


def test_demographics_join_without_ids_codes_or_missing_value_words(folder, run):
    arena = stocked(folder, **PAID)
    for digit in "abc":
        cast(PoolVoting(arena), participant(arena, digit), 1)

    def load(*rows):
        lines = [f"s-{p},{p * 24},{status},2025-01-01,60,C0DE,{rest}" for p, status, rest in rows]
        done = run("import", written(folder, HEADING + "\n".join(lines)), "--dir", folder.path)
        assert done.code == 0, done.err
        return vote_set(arena.db, private=True).frame

    votes = load(
        ("a", "APPROVED", "31,Female"),
        ("a", "RETURNED", "CONSENT_REVOKED,CONSENT_REVOKED"),
        ("b", "AWAITING REVIEW", "45,DATA_EXPIRED"),
        ("c", "RETURNED", "CONSENT_REVOKED,CONSENT_REVOKED"),
        ("d", "TIMED-OUT", "20,Male"),
    )
    assert votes.age.fillna(0).tolist() == [31, 45, 0]
    assert votes.sex.dropna().tolist() == ["Female"]
    assert not any(word in votes.to_csv() for word in ("C0DE", "a" * 24, "s-a", "APPROVED"))
    assert approval_frame(arena).prolific_status[0] == "APPROVED"
    assert len(sql(arena, "select * from voter")) == 3
    votes = load(("a", "APPROVED", "CONSENT_REVOKED,CONSENT_REVOKED"))
    assert votes.age.dropna().tolist() == [45]


def test_somebody_who_came_and_never_began_is_not_said_to_be_missing_from_the_file(folder):
    arena = stocked(folder, **PAID)
    participant(arena, "b")
    for digit in "ac":
        cast(PoolVoting(arena), participant(arena, digit), 1)
    rows = [f"s-{p},{p * 24},RETURNED,2025-01-01,60,C0DE,31,Male\n" for p in "ab"]
    added = import_tables(arena.db, [written(folder, HEADING + "".join(rows))])
    said = {line.code: line.values for line in added.lines}
    assert said["participants_left_out"] == {"participants": 1}
    assert said["voters_not_in_file"] == {"voters": 1}


@pytest.mark.parametrize(("minutes", "one_failure"), [(5, "approve"), (4, "may reject")])
def test_payment_follows_prolifics_rule_and_inclusion_is_apart(folder, run, minutes, one_failure):
    prolific = {"completion_code": "C0DE", "minutes": minutes}
    arena = stocked(folder, **PAID | {"prolific": prolific})
    for digit, votes in zip("abcd", (3, 3, 3, 1), strict=True):
        cast(PoolVoting(arena), participant(arena, digit), votes)
    with arena.db.write() as connection:
        for voter, explicit in [(1, False), (1, False), (2, True), (3, True), (3, True)]:
            check = attention_checks.begin(connection, voter, {"instruction": explicit}, "tie")
            attention_checks.answer(connection, check, Answer("model_a"))
    run("exclude", "voter", "a" * 24, "--reason", "too fast", "--dir", folder.path)
    listed = approval_frame(arena)
    assert listed.payment.tolist() == ["approve", one_failure, "may reject", "unfinished"]
    assert listed.included.tolist() == [False, True, True, True]


def test_a_second_study_pays_nobody_for_the_votes_of_the_first(folder, run):
    def enter(arena, digit, study):
        return follow(arena, PROLIFIC_PID=digit * 24, STUDY_ID=study, SESSION_ID=study + digit)

    first = stocked(folder, **PAID)
    finished, begun, _only_looked = (enter(first, digit, "one") for digit in "abc")
    cast(PoolVoting(first), finished, 3)
    cast(PoolVoting(first), begun, 2)
    changed = first.config.model_copy(update={"prolific": Prolific(completion_code="NEW")})
    second = replace(first, config=changed)
    for digit in "ab":
        with refused("took_part_before"):
            enter(second, digit, "two")
    assert PoolVoting(second).show(enter(second, "a", "one")).ending.code == "C0DE"
    assert cast(PoolVoting(second), enter(second, "c", "two"), 3).ending.code == "NEW"

    rows = [
        f"two{p},{p * 24},{status},,,,30,Male"
        for p, status in (("a", "RETURNED"), ("c", "AWAITING REVIEW"))
    ]
    assert run("import", written(folder, HEADING + "\n".join(rows)), "--dir", folder.path).code == 0
    export = export_approvals(second)
    assert export.frame.submission_id.tolist() == ["onea", "oneb", "twoc"]
    assert [note.values for note in export.notes if note.code == "ids_to_approve"] == [
        {"study": "one", "ids": ["a" * 24]},
        {"study": "two", "ids": ["c" * 24]},
    ]
