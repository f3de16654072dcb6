"""A PostgreSQL of the tests' own: python -m tests.postgres [pytest arguments].

That starts one in a temporary folder and runs the store's tests on it.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

VARIABLE = "ARENA_TEST_POSTGRES"
STORE_TESTS = [
    f"tests/test_arena/{name}"
    for name in (
        *("store", "voting", "importing", "export", "background/test_adaptive_pairs.py"),
        *("admin/test_exclusions.py", "admin/test_prolific_payments.py", "test_privacy.py"),
        *("admin/test_invitations.py", "render/test_leaderboard.py", "web/test_operator.py"),
        "web/test_api.py",
        "judging/test_judge.py",
    )
]
ALONE = [
    "tests/test_arena/admin/test_erasure.py",  # it waits for every other transaction
    "tests/test_arena/application",  # it erases too
    "tests/test_browser/test_two_processes.py",  # it needs every core
]


def programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        sys.exit("PostgreSQL's initdb was not found. Install PostgreSQL, or put it on the PATH.")
    return Path(found).resolve().parent


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="arena-postgres-"))
        self.password = secrets.token_hex(8)
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/postgres"
        login = "--username=tester", "--pwfile=password", "--auth=scram-sha-256"
        self._run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)


@contextmanager
def fresh_schema(url):
    """The URL of an empty schema, which is dropped afterwards."""
    import psycopg

    name = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        try:
            yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{name}"
        finally:
            connection.execute(f"DROP SCHEMA {name} CASCADE")


def main():
    runs = [sys.argv[1:]] if sys.argv[1:] else [["-n", "2", *STORE_TESTS], ALONE]
    with Cluster() as cluster:
        pytest, variables = [sys.executable, "-m", "pytest"], os.environ | {VARIABLE: cluster.url}
        return max(subprocess.call([*pytest, *run], env=variables) for run in runs)


if __name__ == "__main__":
    sys.exit(main())
