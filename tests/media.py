"""Tiny images and clips, and arenas stocked with them."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from arena.config import Config
from tests.imports import import_responses


def image(seed=0, size=(24, 16), form="PNG", mode="RGB", **options):
    """The bytes of an image of random pixels. ``options`` are Pillow's, such as ``exif``."""
    pixels = np.random.default_rng(seed).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    return saved(Image.fromarray(pixels).convert(mode), form, **options)


def saved(picture, form="PNG", **options):
    file = BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


def clip(seed=0, seconds=0.5, peak=0.3, rate=16_000, form="WAV", **tags):
    """The bytes of a tone, whose pitch depends on ``seed``. ``tags`` are such as ``artist``."""
    tone = np.sin(2 * np.pi * (300 + 20 * seed) * np.arange(round(seconds * rate)) / rate)
    return recorded(peak * tone, rate, form, **tags)


def recorded(samples, rate=16_000, form="WAV", subtype=None, **tags):
    file, channels = BytesIO(), 1 if samples.ndim == 1 else samples.shape[1]
    with soundfile.SoundFile(file, "w", rate, channels, subtype, format=form) as sound:
        for name, value in tags.items():
            setattr(sound, name, value)
        sound.write(samples)
    return file.getvalue()


def media_table(path, kind="image", models=("ant", "bee", "cat"), prompts=2, prompt_files=False):
    """Write responses.csv and its files, each named for its model, and return the table's path.

    The models' images differ in size, and their clips in loudness and duration.
    """
    path.mkdir(parents=True, exist_ok=True)
    rows = []
    for p in range(prompts):
        asked = {"prompt": f"Question {p}?"}
        if prompt_files:
            asked["prompt_file"] = f"question-{p}.png"
            (path / asked["prompt_file"]).write_bytes(image(1_000 + p))
        for m, model in enumerate(models):
            seed, name = p * len(models) + m, f"{model}-{p}.{'png' if kind == 'image' else 'wav'}"
            if kind == "image":
                (path / name).write_bytes(image(seed, (24 * (m + 1), 16 * (m + 1))))
            else:
                (path / name).write_bytes(clip(seed, 0.5 + m / 4, 0.5 / (m + 1)))
            rows.append(asked | {"model": model, "response_file": name})
    pd.DataFrame(rows).to_csv(path / "responses.csv", index=False)
    return path / "responses.csv"


def stocked_with_media(folder, kind="image", *, prompt_files=False, **config):
    """The folder with a pool of the ``kind`` image or sound, these settings and no click guard."""
    table = media_table(folder.path / "given", kind, prompt_files=prompt_files)
    import_responses(folder.db, table)
    config["voting"] = {"click_guard_seconds": 0} | config.get("voting", {})
    return replace(folder, config=Config.model_validate(config))
