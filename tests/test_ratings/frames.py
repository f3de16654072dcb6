"""Votes to test with (written out, simulated or drawn by Hypothesis), and checks on results."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from ratings import RatingsError

POINTS = 400 / np.log(10)
COLUMNS = ["model_a", "model_b", "winner"]


def record(a, b, wins=0, losses=0, ties=0, both_bad=0):
    winners = ["model_a"] * wins + ["model_b"] * losses + ["tie"] * ties + ["both_bad"] * both_bad
    return pd.DataFrame([(a, b, winner) for winner in winners], columns=COLUMNS)


def counts(*rows):
    return pd.DataFrame(rows, columns=[*COLUMNS, "count"])


def together(*frames):
    return pd.concat(frames, ignore_index=True)


def swap_sides(votes, rows=None):
    rows = np.ones(len(votes), dtype=bool) if rows is None else rows
    other = votes.winner.replace({"model_a": "model_b", "model_b": "model_a"})
    return votes.assign(
        model_a=votes.model_a.mask(rows, votes.model_b),
        model_b=votes.model_b.mask(rows, votes.model_a),
        winner=votes.winner.mask(rows, other),
    )


def study(
    seed=0, *, models=6, spread=130, votes=1500, voters=30, prompts=100, tastes=(0, 0), length=0
):
    """Simulated votes; `tastes` is the sd, in points, of a voter's and a prompt's liking."""
    rng = np.random.default_rng(seed)
    a = rng.integers(models, size=votes)
    b = (a + rng.integers(1, models, size=votes)) % models
    activity = rng.lognormal(size=voters)
    voter = rng.choice(voters, votes, p=activity / activity.sum())
    prompt = rng.integers(prompts, size=votes)
    by_voter = rng.normal(0, tastes[0], (voters, models))
    by_prompt = rng.normal(0, tastes[1], (prompts, models))
    longer = rng.normal(size=votes)
    strength = np.linspace(spread / 2, -spread / 2, models)
    left, right = (strength[m] + by_voter[voter, m] + by_prompt[prompt, m] for m in (a, b))
    won = rng.random(votes) < expit((left - right + length * longer) / POINTS)
    names = np.array([f"m{number}" for number in range(models)])
    sides = {"model_a": names[a], "model_b": names[b]}
    winner = np.where(won, "model_a", "model_b")
    return pd.DataFrame(sides).assign(winner=winner, voter=voter, prompt=prompt, length=longer)


def true_ratings(tastes, models=6, spread=130):
    """The fit to endless voters and prompts, from each pair's exact chance of a win."""
    strength = np.linspace(spread / 2, -spread / 2, models)
    nodes, mass = np.polynomial.hermite_e.hermegauss(40)
    gaps = (strength[:, None] - strength)[..., None] + np.sqrt(2) * np.hypot(*tastes) * nodes
    wins = (expit(gaps / POINTS) @ mass / mass.sum()).sum(axis=1)
    fitted = np.zeros(models)
    for _ in range(200):
        fitted += (wins - expit(fitted[:, None] - fitted).sum(axis=1)) / models
    return pd.Series(1000 + POINTS * fitted, [f"m{number}" for number in range(models)])


def vote_frames():
    """Small, awkward frames: unbeaten models, split boards and missing ids are all common."""
    pairs = [(a, b) for a in "ABCDE" for b in "ABCDE" if a != b]
    row = st.tuples(
        st.sampled_from(pairs),
        st.sampled_from(["model_a", "model_b", "tie", "both_bad"]),
        st.sampled_from([*"uvwxyz", None]),
    ).map(lambda drawn: (*drawn[0], *drawn[1:]))
    rows = st.lists(row, min_size=1, max_size=40)
    return rows.map(lambda drawn: pd.DataFrame(drawn, columns=[*COLUMNS, "voter"]))


def noted(result, code, **values):
    """Whether the result has a note with this code and at least these values."""
    return any(note.code == code and values.items() <= note.values.items() for note in result.notes)


@contextmanager
def refused(code, match=None, **values):
    """Expect an error with this code and at least these values."""
    with pytest.raises(RatingsError, match=match) as caught:
        yield
    assert caught.value.code == code
    assert {name: caught.value.values[name] for name in values} == values


def assert_same_widths(quick, full):
    ours, theirs = (one.parameters(n_models=0).margin(0.95) for one in (quick, full))
    assert_allclose(ours, theirs, rtol=0.03)
