"""Check that today's code keeps what each release gave its users: python .ci/check_release.py

Each release in ``tests/releases.py`` is installed from git history, and fills some arenas
(``release/fill.py``). The release and today's code then each use a copy of those
(``release/record.py``), and the two records are compared (``release/compare.py``). The release
also copies each arena to PostgreSQL, where it must upgrade alike (``release/upgrade.py``).
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().with_name("release")
sys.path.insert(0, str(SCRIPTS.parents[1]))

from release.compare import differences  # noqa: E402

from tests.postgres import Cluster, fresh_schema  # noqa: E402
from tests.releases import (  # noqa: E402
    RELEASES,
    ROOT,
    MissingHistory,
    commit_of,
    git,
    released_routes,
)
from tests.surface import breaking_changes  # noqa: E402

WHAT_RUNS = """
import arena, importlib.metadata, ratings
print(importlib.metadata.version("pairwise-arena"), arena.__file__, ratings.__file__, sep="\\n")
"""


@dataclass(frozen=True)
class Installation:
    name: str
    python: Path
    tree: Path
    """Where its ``tests`` and ``benchmarks`` are."""

    def run(self, folder: Path, *arguments: str | Path, url: str = "") -> str:
        variables = {**os.environ, "PYTHONPATH": str(self.tree), "OPENBLAS_NUM_THREADS": "1"}
        variables.pop("ARENA_DATABASE_URL", None)  # it may name somebody's real arena
        variables |= {"ARENA_DATABASE_URL": url} if url else {}
        command = [self.python, *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"Under {self.name}, {arguments[0]} failed. Its reason is above.")
        return done.stdout

    def record(self, arenas: Path, routes: list[str]) -> dict:
        copy = shutil.copytree(arenas, arenas.with_name(self.name))
        self.run(copy, SCRIPTS / "record.py", *routes)
        return json.loads((copy / "record.json").read_text())


def install(version: str, scratch: Path) -> Installation:
    """The new environment sees this one's packages, so pip adds only what they do not satisfy."""
    tree, environment = scratch / "source", scratch / "environment"
    git("archive", "--output", f"{tree}.zip", commit_of(version))
    shutil.unpack_archive(f"{tree}.zip", tree)
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "shared.pth").write_text(sysconfig.get_path("purelib"))
    release = Installation(f"release {version}", environment / "bin" / "python", tree)
    release.run(scratch, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", tree)
    for package in ("arena", "ratings"):
        shutil.rmtree(tree / package)  # leaving the test helpers

    found, *files = release.run(scratch, "-c", WHAT_RUNS).splitlines()
    if found != version or not all(Path(file).is_relative_to(packages) for file in files):
        sys.exit(f"Release {version} should run, but version {found} does, from {files}.")
    return release


def problems(released: dict, today: dict) -> list[str]:
    found = [
        f"{name}: false under the release itself, so mend release/fill.py"
        for name, value in released["data"].items()
        if name.startswith("holds:") and not value
    ]
    found += breaking_changes(released["surface"], today["surface"])
    return [*found, *differences(released, today)]


def upgrade_on_postgres(release: Installation, today: Installation, arenas: Path) -> None:
    with Cluster() as cluster:
        for database in arenas.glob("*/arena.db"):
            folder = shutil.copytree(database.parent, arenas.with_name(database.parent.name))
            with fresh_schema(cluster.url) as url:
                release.run(folder, "-m", "arena", "copy", "--to", "postgresql", url=url)
                today.run(folder, SCRIPTS / "upgrade.py", url)


def check(version: str, scratch: Path) -> None:
    release = install(version, scratch)
    today = Installation("today's code", Path(sys.executable), ROOT)
    arenas, routes = scratch / "arenas", released_routes(version)
    arenas.mkdir()
    release.run(arenas, SCRIPTS / "fill.py")
    with ThreadPoolExecutor() as threads:
        records = list(threads.map(lambda one: one.record(arenas, routes), (release, today)))
    if found := problems(*records):
        sys.exit("\n  ".join([f"Today's code breaks with release {version}:", *found]))
    upgrade_on_postgres(release, today, arenas)
    print(f"Today's code keeps the arenas, links, exports and results of release {version}.")


def main() -> None:
    for version in RELEASES:
        with tempfile.TemporaryDirectory(prefix="arena-release-") as folder:
            try:
                check(version, Path(folder).resolve())
            except MissingHistory as error:
                sys.exit(str(error))


if __name__ == "__main__":
    main()
