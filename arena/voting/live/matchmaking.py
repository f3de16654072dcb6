"""Matchmaking for live battles: which contestants can be called, and which two meet next."""

import time
from dataclasses import dataclass

import numpy as np

from arena.config import FILE_NAME, Config, Model
from arena.errors import ArenaError
from arena.llm.blinding import Blinder
from arena.llm.secrets import require_keys
from arena.store import battles, calls, exclusions
from arena.store.battles import Draw
from arena.store.contestants import enrol
from arena.store.engine.database import Connection
from arena.voting.matchmaking import PairProbabilities


@dataclass(frozen=True)
class LiveModel:
    id: int
    name: str
    """As in ``arena.toml``."""
    model: Model
    blinder: Blinder


class LiveMatchmaker:
    """Draws live battles, from counts kept in memory. It is not thread-safe."""

    def __init__(self, connection: Connection, config: Config, rng: np.random.Generator) -> None:
        self._rng = rng
        self._rest_seconds = config.calls.rest_seconds
        self.contestants = {
            one.id: LiveModel(one.id, name, config.models[name], Blinder(name, config.models[name]))
            for name, one in enrol(connection, config).items()
        }
        self._ids = list(self.contestants)
        self._probabilities = PairProbabilities(self._ids)
        self._by_pair = np.zeros((len(self._ids),) * 2)
        for a, b, number in battles.live_battles_by_pair(connection):
            if a in self.contestants and b in self.contestants:
                self._by_pair[*sorted(map(self._ids.index, (a, b)))] += number

    def choose(self, connection: Connection, prompt_id: int) -> Draw | None:
        """Two contestants on random sides, unless fewer than two are fit to be called."""
        aside = exclusions.reasons(connection, "model")
        fit = np.array([i not in aside and not self._rests(connection, i) for i in self._ids])
        firsts, seconds = np.nonzero(np.triu(np.outer(fit, fit), k=1))
        if not len(firsts):
            return None
        self._probabilities.refresh(connection)
        policy, chances = self._probabilities.among(self._by_pair, firsts, seconds)
        chosen = self._rng.choice(len(chances), p=chances)
        self._by_pair[firsts[chosen], seconds[chosen]] += 1
        a, b = self._rng.permutation([firsts[chosen], seconds[chosen]])
        return Draw(prompt_id, (self._ids[a], self._ids[b]), None, policy, float(chances[chosen]))

    def _rests(self, connection: Connection, contestant_id: int) -> bool:
        since = calls.dead_since(connection, contestant_id)
        return since is not None and time.time() - since < self._rest_seconds


def live_obstacle(config: Config) -> str:
    """Why these settings allow no live battle. It is empty if they do."""
    if templated := [name for name, model in config.endpoints.items() if model.templates]:
        return (
            f"'{templated[0]}' has a template, and a prompt that a voter types has no attributes "
            'to fill it. Set mode = "pool" and fill the pool, or remove the template.'
        )
    if len(config.endpoints) > 1:
        return ""
    return (
        f"Live voting needs two models with a base_url, and {FILE_NAME} has "
        f'{len(config.endpoints)}. Add [models.NAME] sections, or set mode = "pool".'
    )


def require_live(config: Config) -> None:
    """Raise an ``ArenaError`` if these settings cannot give a live battle."""
    if obstacle := live_obstacle(config):
        raise ArenaError(obstacle, code="too_few_endpoints", endpoints=len(config.endpoints))
    require_keys(config.endpoints)
