"""The preflight checks of images and sounds: what marks a model, or marks a check item."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from arena.folder import Folder
from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples, warning
from arena.store import media

_USUALLY = 0.8
"""On this share of their prompts, one model's must exceed another's for voters to learn it."""
_FEW_PROMPTS = 3
# Each measure's title, the ratio that can be noticed, and what to do about it.
_MEASURES = {
    "size": (
        "Pixel size",
        1.1,
        "Both are shown at one size, but an enlarged image looks softer. Make all at one size.",
    ),
    "shape": ("Shape", 1.05, "Margins show which is which. Make all in one shape."),
    "duration": ("Duration", 1.2, "Trim silence, or ask every model for the same length."),
}


def conspicuous_checks(folder: Folder, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    checks = folder.config.checks
    with_files = sum(response.media_id is not None for response in pool.shown)
    if checks.items and checks.rate and with_files > _USUALLY * len(pool.shown):
        yield warning(
            "Check items are text, so they stand out among images or sounds. They will catch "
            "voters who click without looking, but not those who look and do not care.",
            code="checks_stand_out",
            advice="`arena audit` also finds voters whose votes look random.",
        )


def media_leaks(folder: Folder, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    with folder.db.read() as connection:
        described = media.of_responses(connection)
    names = {one.id: one.name for one in pool.active}
    rows = [
        (response.prompt_id, names[response.contestant_id], one.width, one.height, one.seconds)
        for response in pool.shown
        if (one := described.get(response.id))
    ]
    frame = pd.DataFrame(rows, columns=["prompt", "model", "width", "height", "duration"])
    frame = frame.astype(dict.fromkeys(["width", "height", "duration"], float))
    width, height = frame["width"], frame["height"]
    frame = frame.assign(size=np.sqrt(width * height), shape=width / height)
    for measure, (title, ratio, advice) in _MEASURES.items():
        measured = frame.dropna(subset=measure)
        if models := _told_apart(measured, measure, ratio):
            yield warning(
                f"{title} gives models away: {_typical(measured, measure, models)}.",
                code=f"{measure}_gives_away",
                advice=advice,
                models=models,
            )


def _told_apart(frame: pd.DataFrame, measure: str, ratio: float) -> list[str]:
    """The models that usually differ from some rival on the same prompt, in one direction."""
    by_prompt = frame.groupby(["prompt", "model"])[measure].median().unstack()
    found = set()
    for (a, first), (b, second) in combinations(
        zip(by_prompt.columns, by_prompt.to_numpy().T, strict=True), 2
    ):
        ratios = (first / second)[~np.isnan(first + second)]
        # Durations vary by chance, so a few must differ by more.
        least = ratio**2 if measure == "duration" and len(ratios) < _FEW_PROMPTS else ratio
        if len(ratios) and max((ratios > least).mean(), (1 / ratios > least).mean()) >= _USUALLY:
            found |= {a, b}
    return sorted(found)


def _typical(frame: pd.DataFrame, measure: str, models: list[str]) -> str:
    """The middle response of each model, as in "256 x 256 for 'ant'; 512 x 512 for 'bee'"."""
    by_model = frame[frame["model"].isin(models)].sort_values(measure).groupby("model")
    middles = [own.iloc[len(own) // 2] for _, own in by_model]
    sharing = defaultdict(list)
    for one in sorted(middles, key=lambda one: one[measure]):
        size = f"{one['width']:.0f} x {one['height']:.0f}"
        sharing[f"{one[measure]:.1f} s" if measure == "duration" else size].append(one["model"])
    return "typically " + "; ".join(f"{v} for {examples(names)}" for v, names in sharing.items())
