"""Grades, criteria, items, media, receipts, judges, feedback on checks, and calls' heartbeats."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("vote", sa.Column("strength", sa.Integer))
    op.add_column("battle", sa.Column("item", sa.String))
    op.add_column("checkitem", sa.Column("comment", sa.String))
    op.add_column("checkitem", sa.Column("reported", sa.Boolean))
    op.add_column("call", sa.Column("prompt_id", sa.Integer))
    op.add_column("call", sa.Column("shown", sa.String))
    op.add_column("call", sa.Column("stop_requested", sa.Boolean))
    _spare_votes_the_voters_history()
    _add_criteria()
    _add_media()
    _add_receipts()
    _add_judges()


def _spare_votes_the_voters_history() -> None:
    op.add_column("voter", sa.Column("vote_count", sa.Integer))
    op.add_column("voter", sa.Column("last_vote_id", sa.Integer))
    op.execute(
        "UPDATE voter SET last_vote_id = (SELECT max(vote.id) FROM vote JOIN battle "
        "ON battle.id = vote.battle_id WHERE voter_id = voter.id AND token IS NOT NULL) "
        "WHERE token_hash IS NOT NULL"
    )
    is_open = sa.text("state = 'open'")
    columns = ["voter_id", "mode"]
    op.create_index(
        "ix_battle_open", "battle", columns, sqlite_where=is_open, postgresql_where=is_open
    )


def _add_criteria() -> None:
    battle = sa.ForeignKey("battle.id", name="fk_criterionvote_battle_id")
    op.create_table(
        "criterionvote",
        sa.Column("battle_id", sa.Integer, battle, nullable=False),
        sa.Column("metric", sa.String, nullable=False),
        sa.Column("winner", sa.String, nullable=False),
        sa.Column("strength", sa.Integer),
        sa.PrimaryKeyConstraint("battle_id", "metric", name="pk_criterionvote"),
    )
    _make_append_only("criterionvote")


def _add_media() -> None:
    op.create_table(
        "mediafile",
        sa.Column("id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("kind", "sha256", "suffix")),
        *(sa.Column(name, sa.Integer) for name in ("width", "height")),
        *(sa.Column(name, sa.Double) for name in ("seconds", "gain", "loudness")),
        sa.PrimaryKeyConstraint("id", name="pk_mediafile"),
        sa.UniqueConstraint("sha256", name="uq_mediafile_sha256"),
    )
    media = sa.ForeignKey("mediafile.id", name="fk_mediacontent_media_id")
    op.create_table(
        "mediacontent",
        sa.Column("media_id", sa.Integer, media, nullable=False),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("media_id", "version", name="pk_mediacontent"),
    )
    for table in ("prompt", "response"):  # Alembic would rebuild them in SQLite, to add the key
        op.execute(
            f"ALTER TABLE {table} ADD COLUMN media_id INTEGER "
            f"CONSTRAINT fk_{table}_media_id REFERENCES mediafile (id)"
        )


def _add_receipts() -> None:
    op.create_table(
        "receipt",
        sa.Column("key", sa.String, nullable=False),
        sa.Column("digest", sa.String),
        sa.Column("battle_id", sa.Integer, sa.ForeignKey("battle.id", name="fk_receipt_battle_id")),
        sa.PrimaryKeyConstraint("key", name="pk_receipt"),
    )


def _add_judges() -> None:
    def refers(table: str, name: str, target: str, *, nullable: bool = False) -> sa.Column[int]:
        key = sa.ForeignKey(target, name=f"fk_{table}_{name}")
        return sa.Column(name, sa.Integer, key, nullable=nullable)

    op.create_table(
        "judge",
        refers("judge", "source_id", "source.id"),
        *(sa.Column(name, sa.String, nullable=False) for name in ("section", "name")),
        sa.Column("protocol", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("source_id", name="pk_judge"),
        sa.UniqueConstraint("name", name="uq_judge_name"),
    )
    wide = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "judgereply",
        refers("judgereply", "source_id", "judge.source_id"),
        *(refers("judgereply", name, "response.id") for name in ("first_id", "second_id")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("metric", "verdict", "text")),
        refers("judgereply", "battle_id", "battle.id", nullable=True),
        *(sa.Column(name, wide, nullable=False) for name in ("input_tokens", "output_tokens")),
        sa.Column("cost", sa.Double),
        sa.Column("served_by", sa.String),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint(
            "source_id", "first_id", "second_id", "metric", name="pk_judgereply"
        ),
    )
    op.create_index("ix_judgereply_battle_id", "judgereply", ["battle_id"])


def _make_append_only(table: str) -> None:
    refusal = f"'{table} is append-only'"
    action = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            f"CREATE OR REPLACE FUNCTION {table}_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END $$"
        )
        action = f"EXECUTE FUNCTION {table}_refuse()"
        op.execute(f"CREATE TRIGGER {table}_no_truncate BEFORE TRUNCATE ON {table} {action}")
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} FOR EACH ROW {action}"
        )
