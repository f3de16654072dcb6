"""The releases that later code must stay compatible with, read from git history."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

RELEASES = {
    "0.1.0": "9944e6ac790b979648f4f7475328473e77bafb65",
}
"""The commit of each version. A new release adds a line."""


class MissingHistory(Exception):
    """A release's commit cannot be read, as in a shallow clone or a source download."""


def git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", ROOT, *arguments], stderr=subprocess.PIPE)


def commit_of(version: str) -> str:
    commit = RELEASES[version]
    try:
        git("cat-file", "-e", f"{commit}^{{commit}}")
    except (OSError, subprocess.CalledProcessError):
        raise MissingHistory(
            f"Release {version} is commit {commit[:7]}, which git cannot find in {ROOT}. "
            "Use a full clone, or in a shallow one run: git fetch --unshallow"
        ) from None
    return commit


def released_file(version: str, path: str) -> str:
    return git("show", f"{commit_of(version)}:{path}").decode()


def released_routes(version: str) -> list[str]:
    """The paths in the table of routes in the release's reference."""
    table = released_file(version, "docs/reference.md").split("## Routes")[1].split("\n## ")[0]
    routes: list[str] = []
    for cell in re.findall(r"^\| (`.+?) \|", table, re.MULTILINE):
        first, *others = re.findall(r"`([^`?]+)[^`]*`", cell)
        stem = first.partition(".")[0]  # the table writes `/leaderboard.csv`, `.json`
        routes += [first, *(stem + path if path[0] == "." else path for path in others)]
    return list(dict.fromkeys(routes))
