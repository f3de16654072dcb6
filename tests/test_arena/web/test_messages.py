import ast
from pathlib import Path

import arena
from arena.voting.screen import Refusal, VoteScreen, VoteStatus
from arena.web.vote import messages
from arena.words import load_catalogue

WORDS = load_catalogue()


def refusals_in_the_source():
    for path in Path(arena.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Refusal":
                yield Refusal(node.args[0].value, **{word.arg: 1234 for word in node.keywords})


def test_every_refusal_has_words_that_use_all_its_values():
    refusals = list(refusals_in_the_source())
    assert {f"refusal.{refusal.code}" for refusal in refusals} == {
        name for name in WORDS.entries if name.startswith("refusal.")
    }
    for refusal in refusals:
        assert messages.refusal(WORDS, refusal).replace(",", "").count("1234") == len(
            refusal.values
        )


def test_every_status_has_words_of_its_own():
    lines = {
        messages.status_line(WORDS, VoteScreen(0, status=status), None) for status in VoteStatus
    }
    assert len(lines) == len(VoteStatus)


def test_a_value_in_a_refusal_stays_text():
    screen = VoteScreen(0, refusal=Refusal("not_a_number", question="<b>{age}</b>"))
    assert "&lt;b&gt;{age}&lt;/b&gt;" in messages.status_line(WORDS, screen, None)
