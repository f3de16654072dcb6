"""A backup of an arena on PostgreSQL is a SQLite file."""

import shutil

from arena.folder import open_folder
from arena.store.engine import migrate
from tests.formats.make import fill
from tests.pools import sql
from tests.test_faults.steps import contents, query

NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "9000", "{last}"
def upgrade():
    op.execute("ALTER TABLE response ADD COLUMN shout TEXT")
"""


def test_an_export_and_the_backup_before_a_migration_both_hold_it_all(
    folder, run, tmp_path, monkeypatch
):
    fill(folder)
    exported = tmp_path / "backup.db"
    assert run("export", "database", exported, "--dir", folder.path).code == 0
    assert query(exported, "SELECT * FROM vote") == sql(folder, "SELECT * FROM vote ORDER BY id")

    script = NEXT_MIGRATION.format(last=migrate.revisions()[-1])
    monkeypatch.setattr(
        migrate, "MIGRATIONS", shutil.copytree(migrate.MIGRATIONS, tmp_path / "new")
    )
    (migrate.MIGRATIONS / "versions" / "9000_next.py").write_text(script)
    open_folder(folder.path).db.close()
    assert sql(folder, "SELECT * FROM alembic_version") == [("9000",)]
    (automatic,) = (folder.path / "backups").iterdir()
    rows = [{x for x in contents(file) if x.startswith("INSERT")} for file in (automatic, exported)]
    (record_of_the_export,) = rows[0] ^ rows[1]
    assert str(exported) in record_of_the_export
