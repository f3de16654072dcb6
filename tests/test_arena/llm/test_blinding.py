import json
import random
from pathlib import Path

import pytest

from arena.config import Model
from arena.llm.blinding import MARK, Blinder

CLAIMS = {
    "I'm Claude, made by Anthropic.": "I'm #, made by #.",
    "I\u2019m **Claude 3.5 Sonnet**!": "I\u2019m **#**!",
    "I was trained by Google. Try Google Maps.": "I was trained by #. Try Google Maps.",
    "As ChatGPT, I cannot.": "As #, I cannot.",
    "I am a large language model, trained by Google.": "I am a large language model, trained by #.",
    "As an AI developed by OpenAI, no.": "As an AI developed by #, no.",
    "I am Qwen, created by Alibaba Cloud.": "I am #, created by #.",
    "I'm an AI assistant named SmolLM2, by Hugging Face": "I'm an AI assistant named #, by #",
    "My name is _Gemma_.": "My name is _#_.",
    "Je suis Mistral.": "Je suis #.",
    "Ich wurde von Meta entwickelt.": "Ich wurde von # entwickelt.",
    "我是通义千问。": "我是#。",
}
ORDINARY = (
    "Here is a coherent Google Sheets formula. A llama is a camelid. I am a llama farmer. "
    "Claude Monet painted. I am Claude Monet. Add meta tags. I am using a library made by Google. "
    "I am small, a baseline model 1 ant. I am a fan of Gemini. Tools such as Gemini, I hear, help. "
    "import openai. The anthropic principle. Use a fine-tuned model. I am concise."
)


@pytest.mark.parametrize(("text", "masked"), CLAIMS.items())
def test_a_claim_is_masked_whatever_the_contestant_is_called(text, masked):
    assert Blinder("x").mask(text).text == masked.replace("#", MARK)


@pytest.mark.parametrize(
    "name",
    [
        *("small", "a", "ant", "baseline", "model_1", "fine-tuned", "concise", "(", "7"),
        *("gemini-1.5-pro", "meta-llama/llama3.2", "claude", "cohere", "gpt-4o"),
    ],
)
def test_ordinary_words_are_left_alone(name):
    masked = Blinder(name).mask(ORDINARY)
    assert (masked.text, masked.found) == (ORDINARY, ())


@pytest.mark.parametrize(
    ("name", "model", "word"),
    [
        ("zz-canary", None, "ZZ-Canary"),
        ("zz-canary (v2)", None, "zz-canary"),
        ("gpt-4o", None, "GPT-4o"),
        ("gpt-4o", None, "OpenAI"),
        ("small", Model(model="ollama/llama3.2:3b"), "Llama 3.2"),
        ("small", Model(model="HuggingFaceTB/SmolLM2-135M"), "SmolLM"),
        ("small", Model(terms=("Acme (EU)",)), "acme (eu)"),
    ],
)
def test_a_distinctive_name_is_masked_anywhere_but_only_for_its_owner(name, model, word):
    text = f"Ask {word} about it."
    masked = Blinder(name, model).mask(text)
    assert (masked.text, masked.found) == (f"Ask {MARK} about it.", (word,))
    assert Blinder("other").mask(text).text == text


def test_each_result_of_a_stream_begins_all_later_ones():
    rng, long = random.Random(0), "the very long secret name " * 3 + "ends"
    blinder = Blinder("zz-canary", Model(model="llama3.2", terms=(long, "Acme")))
    parts = [*CLAIMS, *ORDINARY.split(". "), long, "zz-canary", "Llama 3.2", "Acme", "I am", "\n"]
    for _ in range(150):
        text = "".join(rng.choice(parts) + rng.choice(["", " ", ". "]) for _ in range(8))
        shown, end = "", 0
        while end < len(text):
            end += rng.choice([1, 1, 2, 5, 40])
            now = blinder.mask(text[:end], finished=False).text
            assert now.startswith(shown), text
            shown = now
        assert blinder.mask(text).text.startswith(shown), text


def test_every_model_holds_back_the_same_tail():
    blinders = Blinder("a"), Blinder("q-" * 100, Model(terms=("z" * 100,)))
    first, second = (blinder.mask(ORDINARY, finished=False).text for blinder in blinders)
    assert first == second
    assert len(ORDINARY) / 2 < len(first) < len(ORDINARY)


def test_the_demo_pool_raises_no_alarm():
    lines = (Path(__file__).parents[3] / "data/demo/responses.jsonl").read_bytes().splitlines()
    for row in map(json.loads, lines):
        assert not Blinder(row["model"]).mask(row["response"]).found
