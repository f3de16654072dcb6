"""``arena plan``: from an arena or a votes file to a call of ``ratings.plan``.

A vote's length is the mean of 20 or more, without those over ten minutes. The responses yet to be
written are two for each live vote, or one from each model for each prompt to add. A model with
neither calls nor a price is taken to cost the same as the others.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import filterfalse
from statistics import fmean
from typing import Any

import pandas as pd

import ratings
from arena.analysis.fit import as_arena_errors
from arena.analysis.metrics import on_criterion
from arena.analysis.model_stats import call_stats
from arena.analysis.query import judged_by, select_votes
from arena.analysis.source import VoteSource
from arena.config import Config
from arena.store import pool, voters
from ratings.internal import Note

TOKENS = 500  # in a prompt, and in a response, until calls have shown better
TIMED = 20  # votes that it takes to tell how long one lasts
LONGEST = 600  # seconds; a slower vote was a break


def make_plan(source: VoteSource | None, asked: Mapping[str, Any]) -> ratings.Plan:
    """``asked`` holds options of ``ratings.plan``, which win over what the source shows."""
    config = source.config if source else Config()
    votes = select_votes(source) if source else None
    frame = votes.frame if votes and len(votes.frame) else None
    options, notes = _from_settings(config)
    if source and source.folder:
        options |= _from_pool(source, asked) | {"voters": _invited(source)}
    options |= {"seconds_per_vote": _seconds(frame)} | dict(asked)
    options = {name: value for name, value in options.items() if value is not None}
    if frame is not None and (judge := judged_by(frame)):
        said = f"The votes so far are by the LLM judge {judge}. People vary otherwise."
        notes.append(Note(said, code="planned_from_llm_votes", judge=judge))
    if votes and frame is not None and votes.criterion:
        said = f"{on_criterion(votes.criterion)} alone: other criteria may need more votes."
        notes.append(Note(said, code="planned_on_criterion", metric=votes.criterion))
    with as_arena_errors():
        found = ratings.plan(frame, **options)
    if found.settings["gap"] <= config.ranking.margin:
        said = (
            f"The gap is within the margin of {config.ranking.margin:g} points, so the verdict "
            "may call the two models as good as each other instead."
        )
        notes.append(Note(said, code="gap_within_margin", margin=config.ranking.margin))
    if config.study.goal == "best" and found.settings["models"] > 2:
        said = 'With goal = "best", votes go to the closest race, so expect to need fewer.'
        notes.append(Note(said, code="goal_needs_fewer"))
    return replace(found, notes=[*found.notes, *notes])


def _from_settings(config: Config) -> tuple[dict[str, Any], list[Note]]:
    ranking, notes = config.ranking, list[Note]()
    options = {
        "ties": ranking.ties,
        "confidence_level": ranking.confidence,
        "votes_per_voter": config.study.quota,
        "votes_per_item": config.study.votes_per_item,
    }
    for name in filterfalse(ranking.resamples_by, ("voter", "prompt")):
        options[f"{name}_sd"] = 0
        said = f"The ranking does not resample {name}s, so it speaks of these {name}s only."
        notes.append(Note(said, code="not_resampled", noun=name))
    if ignored := ranking.ignored("plan"):
        said = (
            f"The plan is for a plain Bradley-Terry fit, and does not allow for these settings: "
            f"{', '.join(ignored)}. Expect to need more."
        )
        notes.append(Note(said, code="ignored_settings", settings=ignored))
    return options, notes


def _from_pool(source: VoteSource, asked: Mapping[str, Any]) -> dict[str, Any]:
    assert source.folder
    config = source.config
    with source.folder.db.read() as connection:
        cells = {(prompt, model) for _, prompt, model in pool.entries(connection).tolist()}
        modes = config.voting_modes(pool_is_empty=pool.is_empty(connection))
    answers = [n for n in Counter(prompt for prompt, _ in cells).values() if n > 1]
    models = len({model for _, model in cells}) if answers else len(config.endpoints)
    options: dict[str, Any] = {"models": models if models > 1 else None}
    options["cost_per_response"] = _cost(source)
    if asked.get("live", "pool" not in modes and "prompts" not in asked):
        most = config.limits.battles_per_voter
        each = {"votes_per_voter": config.study.quota or most, "max_votes_per_voter": most}
        return options | each | {"live": True}
    options["prompts"] = len(answers) or None
    if "models" in asked or not answers:
        answers = [max(asked.get("models", models), 2)]
    if config.voting.reveal:  # a response that has been named is never shown to that voter again
        options["pairs_per_prompt"] = fmean(n // 2 for n in answers)
    elif options["prompts"]:
        options["pairs_per_prompt"] = fmean(math.comb(n, 2) for n in answers)
    return options


def _invited(source: VoteSource) -> int | None:
    """How many invitations stand, if only those invited may vote."""
    assert source.folder
    if source.config.study.access != "invitation":
        return None
    with source.folder.db.read() as connection:
        people = voters.of_channel(connection, voters.INVITATION)
    return sum(person.revoked_at is None for person in people) or None


def _cost(source: VoteSource) -> float | None:
    """Of an average response: what calls have cost, or else what the prices suggest."""
    costs = {
        name: TOKENS * (model.price.input + model.price.output) / 1e6
        for name, model in source.config.models.items()
        if model.price and not model.retired
    }
    retired = source.retired_models()
    for one in call_stats(source, public=False):
        if math.isfinite(one.mean_cost) and one.model not in retired:
            costs[one.model] = one.mean_cost
    return fmean(costs.values()) if costs else None


def _seconds(frame: pd.DataFrame | None) -> float | None:
    if frame is None or "seconds" not in frame:
        return None
    seconds = pd.to_numeric(frame["seconds"], errors="coerce")
    seconds = seconds[seconds.between(0, LONGEST, inclusive="right")]
    return float(seconds.mean()) if len(seconds) >= TIMED else None
