"""The promised names. After adding one on purpose: python -m tests.test_public_surface

That records an addition. What a release promised is read from git, so no recording undoes it.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from arena import Arena
from tests import releases
from tests.releases import RELEASES, MissingHistory, commit_of, released_file, released_routes
from tests.surface import breaking_changes, surface

SNAPSHOT = Path(__file__).with_name("public_surface.txt")

BOTH_MODES = """
voting.mode = "both"
models.ant.base_url = "http://127.0.0.1:9/v1"
models.bee.base_url = "http://127.0.0.1:9/v1"
"""


@pytest.fixture(params=RELEASES)
def release(request):
    try:
        commit_of(request.param)
    except MissingHistory as error:
        pytest.skip(str(error))
    return request.param


def test_the_public_surface_is_the_recorded_one():
    assert surface() == SNAPSHOT.read_text().splitlines()


def test_released_names_and_commands_are_kept(release):
    released = released_file(release, "tests/public_surface.txt").splitlines()
    assert released
    assert breaking_changes(released, surface()) == []


def test_released_routes_answer(release, tmp_path):
    routes = released_routes(release)
    assert {"/", "/live", "/leaderboard.tex", "/health"} <= set(routes)
    (tmp_path / "arena.toml").write_text(BOTH_MODES)
    with Arena(tmp_path) as arena, TestClient(arena.app(), "http://127.0.0.1") as client:
        arena.add_votes(releases.ROOT / "data/examples/votes.csv")
        client.get("/operator", params={"secret": arena.operator_secret()})
        statuses = {route: client.get(route).status_code for route in routes}
    assert statuses == dict.fromkeys(routes, 200)


def test_released_configuration_keys_are_accepted(release, tmp_path):
    template = released_file(release, "arena/config/template.toml")
    every_key = re.sub(r"^# (?=\[|\S+ = )", "", template, flags=re.MULTILINE)
    assert tomllib.loads(every_key)["models"]["small"]["price"]
    (tmp_path / "arena.toml").write_text(every_key)
    Arena(tmp_path).close()


def test_a_release_outside_the_history_is_an_error_that_names_the_fix(monkeypatch):
    monkeypatch.setitem(RELEASES, "0.0.1", "1" * 40)
    with pytest.raises(MissingHistory, match="git fetch --unshallow"):
        commit_of("0.0.1")


@pytest.mark.parametrize(
    ("released", "current"),
    [
        ("m.f(a)", "m.f(a); m.g(b)"),
        ("m.A.votes(self)", "m.A.votes(self, *, metric=None, judges=None)"),
        ("m.f(a, *, b=1, c=2)", "m.f(a, d=0, *, c=2, b=1)"),
        ("m.f(a, *, b=1)", "m.f(a=None, b=1)"),
        ("m.f(**settings)", "m.f(*, where=None, **options)"),
        ("m.Error", "m.Error(*args, code='error', **values)"),
        ("arena rank: source --a --b", "arena rank: source more --b --encoding --a"),
        ("arena copy: --to; arena copy --to is required", "arena copy: --to"),
        ("arena copy: --to", "arena copy: --to; arena copy --to is required"),
        ("arena a: x", "arena a: x; arena b: y; arena b y is required"),
    ],
)
def test_an_addition_breaks_nothing(released, current):
    assert breaking_changes(released.split("; "), current.split("; ")) == []


@pytest.mark.parametrize(
    ("released", "current", "change"),
    [
        ("m.f(a)", "m.g(a)", "m.f: gone or changed"),
        ("m.A.table; m.A.notes", "m.A.notes", "m.A.table: gone or changed"),
        ("m.A.leaves", "m.A.leaves(self)", "m.A.leaves: self is newly required"),
        ("m.A.gap(self)", "m.A.gap", "m.A.gap: no longer takes arguments"),
        ("m.Error", "m.Error(*args, code)", "m.Error: code is newly required"),
        ("m.f(a, *, b=1)", "m.f(a, **rest)", "m.f: b is gone"),
        ("m.f(**settings)", "m.f(*, method='bt')", "m.f: ** is gone"),
        ("m.f(a, b=1)", "m.f(a, c=0, b=1)", "m.f: b moved"),
        ("m.f(a, b=1)", "m.f(a, *, b=1)", "m.f: b moved"),
        ("m.f(a)", "m.f(a, /)", "m.f: a can no longer be named"),
        ("m.f(*, b=1)", "m.f(*, b=2)", "m.f: b no longer defaults to 1"),
        ("m.f(*, b=None)", "m.f(*, b)", "m.f: b no longer defaults to None"),
        ("m.f(a)", "m.f(a, *, b)", "m.f: b is newly required"),
        ("arena a: x", "arena b: x", "arena a: gone or changed"),
        ("arena a: --output -o", "arena a: --output", "arena a: -o is gone"),
        ("arena a: x", "arena a: y x", "arena a: x moved"),
        ("arena a: x", "arena a: x --y; arena a --y is required", "arena a: --y is newly required"),
        (
            "arena a: x --y; arena a x is required",
            "arena a: x --y; arena a --y is required",
            "arena a: --y is newly required",
        ),
        ("arena a --n = 1", "arena a --n = 2", "arena a --n = 1: gone or changed"),
        ("arena.toml a.b = 1", "arena.toml a.c = 1", "arena.toml a.b = 1: gone or changed"),
    ],
)
def test_a_breaking_change_is_named(released, current, change):
    assert breaking_changes(released.split("; "), current.split("; ")) == [change]


def test_help_loads_nothing_heavy():
    heavy = "{'gradio', 'pandas', 'numpy', 'sqlalchemy'}"
    code = f"import sys, arena.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n")
