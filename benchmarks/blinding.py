"""Misses and false alarms of blinding, on real responses and on held-out wordings.

The responses, by 87 models, come from the public data that ``benchmarks/__init__.py`` lists. Each
is masked as its own model's, and then as that of each of ``FAMILIES``. Only two name their maker as
their own, so misses are also measured on held-out sentences. The author of the patterns, a model,
varied those on purpose: they do not show how often each wording occurs.
"""

import re
from functools import cache

from arena.llm.blinding import Blinder
from benchmarks.big_votes import COUNTS
from benchmarks.blinding_held_out import ABOUT_OTHERS, SELF_NAMINGS
from benchmarks.studies import print_row
from tests.real_texts import real_texts

FAMILIES = (
    *("gpt-4o", "claude-3-5-sonnet", "gemini-1.5-pro", "llama-3.1-70b"),
    *("mistral-large", "qwen2.5-72b", "deepseek-v3", "grok-2"),
)
# Model-labelled, by reading each passage that has a maker's or a model's name near "I" or "my".
REAL_SELF_NAMING = re.compile(r"[Aa]s an AI (?:text-based model )?developed by OpenAI")


def main() -> None:
    responses = [(text, model) for text, model in real_texts(COUNTS.parents[1]) if model]
    blinder = cache(Blinder)
    naming = [one for one in responses if REAL_SELF_NAMING.search(one[0])]
    others = [one for one in responses if one not in naming]

    def masked(text: str, name: str) -> bool:
        return bool(blinder(name).mask(text).found)

    print_row(["Texts", "Contestant", "Number", "Wrong"])
    print_row(["---"] * 4)
    misses = sum(not masked(*one) for one in naming)
    print_row(["Real self-namings", "its own", len(naming), misses])
    print_row(["Other real responses", "its own", len(others), sum(masked(*one) for one in others)])
    for name in FAMILIES:
        alarms = sum(masked(text, name) for text, _ in others)
        print_row(["Other real responses", name, len(others), alarms])
    for language, wordings in SELF_NAMINGS.items():
        missed = [text for name, text in wordings if not masked(text, name)]
        print_row(
            [f"Held-out self-namings, {language}", "the one named", len(wordings), len(missed)]
        )
    alarms = sum(masked(text, name) for name, text in ABOUT_OTHERS)
    print_row(["Held-out talk of namesakes and models", "the one named", len(ABOUT_OTHERS), alarms])


if __name__ == "__main__":
    main()
