from dataclasses import replace

import pandas as pd
import pytest
from pydantic import ValidationError

from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.battles import select_battles
from arena.config import Config
from arena.domain import Answer
from arena.export.preferences import export_preferences
from arena.export.tables import ExportOptions, export_votes
from arena.preflight.run import check
from arena.store.frames import response_frame
from arena.voting.pool import PoolVoting
from tests.imports import import_responses
from tests.pools import pool, stocked

MODELS = ("zz-canary", "bee")
DOCUMENT = "A line of the <b>report</b>.\n\n" * 2000 + "The end."
ITEM = {"prompt": "Check", "better": "Good", "worse": "Poor"}


def showing(folder, names, **columns):
    return stocked(folder, pool(MODELS, 1).assign(**columns), voting={"show": names})


def test_a_long_document_is_shown_whole_and_stays_out_of_the_votes(folder):
    folder = showing(folder, ["Source text"], source_text=DOCUMENT, topic="tax")
    voting = PoolVoting(folder)
    screen = voting.show("v")
    assert screen.attributes == {"Source text": DOCUMENT}
    voting.vote("v", screen.token, Answer("tie"))
    assert {"topic", "source_text"} & set(ArenaVotes(folder).unselected().frame) == {"topic"}
    not_shown = ArenaVotes(replace(folder, config=Config()))
    assert not_shown.unselected().frame["source_text"].tolist() == [DOCUMENT]
    assert set(response_frame(folder.db)["source_text"]) == {DOCUMENT}


def test_nothing_that_tells_of_a_model_is_shown_and_the_check_says_why(folder):
    columns = {"seed": [1, 2], "bee": "Its answer", "best": "bee", "note": "Made by ZZ-Canary."}
    folder = showing(folder, [*columns, "model", "sorce"], **columns)
    assert PoolVoting(folder).show("v").attributes == {
        "best": "[hidden]",
        "note": "Made by [hidden].",
    }
    found = dict(check(folder))["Configuration"]
    assert {one.text.values["attribute"]: one.text.code for one in found} == {
        **dict.fromkeys(("seed", "bee", "model", "sorce"), "not_showable"),
        **dict.fromkeys(("best", "note"), "shown_masked"),
    }


@pytest.mark.parametrize(("held_out", "shown"), [(0, (("source", "Secret"),)), (1, ())])
def test_a_battle_has_its_attributes_unless_its_prompt_is_held_out(folder, held_out, shown):
    folder = showing(folder, ["source"], source="Secret", held_out=held_out)
    voting = PoolVoting(folder)
    voting.vote("v", voting.show("v").token, Answer("tie"))
    found = select_battles(ArenaVotes(folder), public=False)
    assert found.read(found.rows)[0].attributes == shown


def test_a_held_out_prompts_short_source_stays_out_of_the_votes(folder):
    columns = {
        "held_out": [True, True, False, False],
        "source": ["Bonjour", "Bonjour", "Salut", "Salut"],
        "gloss": ["秘密的句子。", "秘密的句子。", "别的句子。", "别的句子。"],
        "topic": "greetings",
    }
    folder = stocked(
        folder, pool(MODELS, 2).assign(**columns), voting={"show": ["Source", "topic", "held_out"]}
    )
    voting = PoolVoting(folder)
    for _ in range(2):
        voting.vote("v", voting.show("v").token, Answer("tie"))
    for frame in (
        ArenaVotes(folder).unselected().frame,
        export_votes(folder, ExportOptions()).frame,
    ):
        assert {"Salut", "别的句子。"} <= set(cells := frame.astype("str").to_numpy().ravel())
        assert not {"Bonjour", "秘密的句子。"} & set(cells)
        assert frame["topic"].tolist() == ["greetings"] * 2


def test_a_check_item_must_have_what_other_pairs_show(folder):
    settings = {"voting": {"show": ["source"]}, "checks": {"rate": 1, "items": {"c": ITEM}}}
    with pytest.raises(ValidationError, match="lack of source"):
        Config.model_validate(settings)
    settings["checks"]["items"]["c"] = ITEM | {"attributes": {"source": "Its own"}}
    folder = replace(stocked(folder), config=Config.model_validate(settings))
    screen = PoolVoting(folder).show("v")
    assert (screen.exchanges[0].prompt, screen.attributes) == ("Check", {"source": "Its own"})


def notes(folder, frame):
    return {line.code: line.values for line in import_responses(folder.db, frame).lines}


def test_an_import_mentions_the_columns_worth_showing(folder):
    assert "attributes_to_show" not in notes(folder, pool().assign(topic="tax"))
    texts = pool(prompts=1).assign(reference="42", brief=DOCUMENT, context=["a", "b", "c"])
    assert notes(folder, texts)["attributes_to_show"]["columns"] == ["reference", "brief"]


def test_an_import_says_when_documents_share_a_prompt(folder):
    prompts = pd.DataFrame({"prompt": "Sum it up.", "article": [DOCUMENT, DOCUMENT + "More."]})
    assert notes(folder, prompts)["documents_merged"]["column"] == "article"


def test_a_preference_pairs_prompt_has_what_the_voter_read(folder):
    folder = showing(folder, ["Source"], source="The report.", topic="tax")
    voting = PoolVoting(folder)
    screen = voting.show("v")
    voting.vote("v", screen.token, Answer("model_a"))
    whole = f"{screen.exchanges[0].prompt}\n\nSource:\nThe report."
    assert export_preferences(folder, ExportOptions()).frame["prompt"].tolist() == [whole]
    chat = export_preferences(folder, ExportOptions(), chat=True).frame
    assert chat["prompt"][0] == [{"role": "user", "content": whole}]
