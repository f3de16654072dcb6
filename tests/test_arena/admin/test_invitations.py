import io

import pandas as pd
import pytest

from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from tests.pools import sql, stocked
from tests.test_arena.voting.test_eligibility import cast, follow

STAFF = "Full Name;E-mail;Team\r\nAda Byron;Ada@example.org;sales\r\n=Bo;bo@example.org ;legal\r\n"


def links(run, folder, *arguments):
    done = run("invite", *arguments, "--dir", folder.path)
    assert done.code == 0, done.err
    return pd.read_csv(io.StringIO(done.out))


def written(folder, text, name="people.csv"):
    (folder.path / name).write_text(text, encoding="utf-8-sig", newline="")
    return folder.path / name


def test_each_person_in_a_table_gets_one_lasting_link(folder, run):
    staff = written(folder, STAFF)
    made = links(run, folder, staff, "--url", "https://example.org/arena")
    assert made.link.str.fullmatch(r"https://example.org/arena/\?invite=\w{32}").all()
    assert made.full_name.tolist() == ["Ada Byron", "'=Bo"]
    assert links(run, folder, staff, "--url", "https://example.org/arena/").equals(made)


def test_a_tables_attributes_reach_the_votes_but_its_names_do_not(folder, run):
    arena, made = stocked(folder), links(run, folder, written(folder, STAFF))
    cast(PoolVoting(arena), follow(arena, invite=made.link[0][-32:]), 1)
    votes = vote_set(arena.db, private=True).frame
    assert (votes.team[0], votes.voter[0]) == ("sales", made.voter[0])
    assert "Ada" not in votes.to_csv()
    assert "example.org" not in votes.to_csv()


def test_the_list_gives_each_status_even_after_inviting_again(folder, run):
    arena, staff = stocked(folder), written(folder, STAFF)
    made = links(run, folder, staff)
    cast(PoolVoting(arena), follow(arena, invite=made.link[0][-32:]), 1)
    links(run, folder, "--revoke", "=bo")
    links(run, folder, staff)
    links(run, folder, 2)
    assert links(run, folder).status.tolist() == ["started", "revoked", "invited", "invited"]


@pytest.mark.parametrize(
    ("table", "arguments", "words"),
    [
        ("email\na@example.org\nA@example.org\n", [], "repeats a person"),
        ("name,email\nAda,a@example.org\nBo,\n", [], "is empty"),
        ("a@example.org\nb@example.org\n", [], "heading"),
        ("team,role\nsales,agent\n", [], "who each person is"),
        (None, ["0"], "between 1 and"),
        (None, ["10001"], "between 1 and"),
        (None, ["3", "--url", "example.org"], "not an address"),
        (None, ["--revoke", "nobody"], "none of the invited"),
    ],
)
def test_a_bad_request_invites_nobody(folder, run, table, arguments, words):
    done = run("invite", *(arguments or [written(folder, table)]), "--dir", folder.path)
    assert (done.code, words in done.err) == (1, True), done.err
    assert sql(folder, "select * from voter") == []
