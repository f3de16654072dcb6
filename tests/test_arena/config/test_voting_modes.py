from dataclasses import replace

import pytest

from arena import ArenaError
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.plan import _from_pool
from arena.background.adaptive_pairs import _active_contestants
from arena.config import Config
from arena.preflight.findings import read_pool
from arena.services import modes_on_offer
from tests.imports import import_responses
from tests.pools import pool


def configured(folder, mode, endpoints):
    models = {name: {"base_url": "http://127.0.0.1:9/v1"} for name in endpoints}  # never called
    config = Config.model_validate({"voting": {"mode": mode}, "models": models})
    return replace(folder, config=config)


@pytest.mark.parametrize(
    ("mode", "endpoints", "in_pool", "modes"),
    [
        ("auto", "xy", "", ("live",)),
        ("auto", "x", "", ("pool",)),
        ("auto", "xy", "a", ("pool",)),
        ("auto", "xy", "ab", ("pool",)),
        ("pool", "xy", "", ("pool",)),
        ("live", "xy", "ab", ("live",)),
        ("both", "xy", "ab", ("pool", "live")),
    ],
)
def test_the_server_check_plan_and_pair_updater_agree_on_the_mode(
    folder, mode, endpoints, in_pool, modes
):
    if in_pool:
        import_responses(folder.db, pool(in_pool))
    arena = configured(folder, mode, endpoints)
    assert modes_on_offer(arena) == read_pool(arena).modes == modes
    assert _from_pool(ArenaVotes(arena), {}).get("live", False) == (modes == ("live",))
    with arena.db.read() as connection:
        playing = set(_active_contestants(connection, arena.config).values())
    assert playing == set(in_pool * ("pool" in modes) + endpoints * ("live" in modes))


def test_live_voting_is_refused_with_one_endpoint(folder):
    with pytest.raises(ArenaError) as refused:
        modes_on_offer(configured(folder, "live", "x"))
    assert (refused.value.code, refused.value.values) == ("too_few_endpoints", {"endpoints": 1})
