"""Small arenas to test with."""

from dataclasses import replace

import pandas as pd

from arena.config import Config
from tests.imports import import_responses


def pool(models=("ant", "bee", "cat"), prompts=4):
    """Each response ends in its model's position, so that a test can tell who wrote it."""
    return pd.DataFrame(
        {"prompt": f"Question {p}?", "model": model, "response": f"Answer {p} by number {m}"}
        for p in range(prompts)
        for m, model in enumerate(models)
    )


def stocked(folder, responses=None, **config):
    """The folder with a pool in it, these settings, and no click guard unless one is asked for."""
    import_responses(folder.db, pool() if responses is None else responses)
    config["voting"] = {"click_guard_seconds": 0} | config.get("voting", {})
    return replace(folder, config=Config.model_validate(config))


def sql(folder, query):
    """JSON comes as text from either kind of database."""
    with folder.db.read() as connection:
        if not folder.db.remote:
            return [tuple(row) for row in connection.exec_driver_sql(query)]
        from psycopg.types.string import TextLoader

        with connection.connection.driver_connection.cursor() as cursor:
            cursor.adapters.register_loader("json", TextLoader)
            return cursor.execute(query).fetchall()


def stored_bytes(folder):
    """The content of each file that holds the arena, by name. PostgreSQL's log is left out."""
    files = {path.name: path.read_bytes() for path in folder.path.iterdir() if path.is_file()}
    if folder.db.remote:
        with folder.db.read() as connection:
            connection.exec_driver_sql("CHECKPOINT")
        files |= sql(
            folder,
            "WITH ours AS (SELECT * FROM pg_class WHERE relnamespace::regnamespace::text = "
            "current_schema()) SELECT relname, pg_read_binary_file(pg_relation_filepath(oid)) "
            "FROM pg_class "
            "WHERE oid IN (SELECT oid FROM ours UNION SELECT reltoastrelid FROM ours)",
        )
    return files
