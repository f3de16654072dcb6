"""Notes and errors carry a code and values, and still behave as strings and exceptions do."""

import ast
import copy
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ratings
from ratings import RatingsError
from ratings.internal import PEEKING, Note
from tests.test_ratings.frames import record

SOURCES = sorted(Path(ratings.__file__).parent.rglob("*.py"))
NOTE = Note("Few voters.", code="few_clusters", advice="Use cluster=None.", noun="voter")
COPIES = [copy.copy, copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def nodes(kind):
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield f"{path.name}:{node.lineno}", node


def parts(coded):
    return type(coded), str(coded), coded.code, coded.fact, coded.advice, coded.values


def test_every_note_and_error_in_the_source_has_a_code():
    codes = {
        place: next((word.value for word in call.keywords if word.arg == "code"), None)
        for place, call in nodes(ast.Call)
        if getattr(call.func, "id", None) in ("Note", "RatingsError")
    }
    assert len(codes) > 100
    assert [place for place, code in codes.items() if code is None] == []
    written = {code.value for code in codes.values() if isinstance(code, ast.Constant)}
    assert [code for code in written if not re.fullmatch("[a-z]+(_[a-z]+)*", code)] == []
    assert not written & {"note", "error"}


def test_no_error_is_raised_without_a_message():
    assert [place for place, node in nodes(ast.Raise) if isinstance(node.exc, ast.Name)] == []


def test_no_string_names_a_command_line_flag():
    flag = re.compile(r"(?<![\w-])--[a-z]")
    assert [place for place, text in nodes(ast.Constant) if flag.search(str(text.value))] == []


def test_a_note_compares_and_serialises_as_its_text():
    text = "Few voters. Use cluster=None."
    assert text == NOTE
    assert {text: 1}[NOTE] == 1
    assert repr(NOTE) == repr(text)
    assert json.dumps({NOTE: [NOTE]}) == json.dumps({text: [text]})
    assert pd.Series([NOTE]).tolist() == [text]


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_of_a_note_or_an_error_keeps_its_parts(duplicate):
    with pytest.raises(RatingsError) as caught:
        ratings.bradley_terry(record("A", "B", ties=4), ties="drop")
    error = caught.value
    assert (error.code, error.args) == ("only_ties", (f"{error.fact} {error.advice}",))
    assert parts(duplicate(error)) == parts(error)
    assert parts(duplicate(NOTE)) == parts(NOTE)


def test_an_error_about_an_option_that_cannot_be_pickled_can_be():
    with pytest.raises(RatingsError) as caught:
        ratings.bradley_terry(record("A", "B", 2, 1), ties=lambda: "half")
    assert pickle.loads(pickle.dumps(caught.value)).values["option"] == "ties"


def test_a_longer_note_keeps_its_code_and_ends_with_its_advice():
    longer = NOTE.followed_by("Few prompts too.", also="prompt")
    assert longer == "Few voters. Few prompts too. Use cluster=None."
    assert (longer.code, longer.values) == (NOTE.code, {"noun": "voter", "also": "prompt"})


def test_every_result_holds_notes_whose_values_json_can_hold():
    groups = {"lay": (0.7, {}), "expert": (0.3, {"m3": 400})}
    votes = ratings.simulate(3, n_votes=900, tie_rate=0.2, length_bias=60, groups=groups)
    votes = votes.assign(
        model_a=votes.model_a.str[1].astype(int),
        model_b=votes.model_b.str[1].astype(int),
        time=np.arange(len(votes)),
        correct_a=votes.model_a == "m3",
        correct_b=votes.model_b == "m3",
    )
    audit, verdict = ratings.audit(votes, n_resamples=20), ratings.verdict(votes)
    results = [
        audit,
        ratings.bradley_terry(votes, n_resamples=20),
        ratings.elo(votes, n_resamples=20),
        ratings.compare_groups(votes, "group", n_resamples=20),
        ratings.find_groups(votes, n_resamples=20),
        ratings.plan(votes),
    ]
    weights = ratings.reweight(votes, {"group": {"lay": 0.1, "expert": 0.9}}, cap=1)
    notes = [verdict.sentence, *verdict.notes, *weights.attrs["notes"]]
    notes += [finding.sentence for finding in audit.findings.values()]
    notes += [note for result in results for note in (result.conclusion, *result.notes)]
    for note in notes:
        assert note.code != "note"
        assert json.loads(json.dumps(note.values, allow_nan=False)) == note.values


def test_a_verdict_gives_its_reason_to_keep_voting_as_a_value():
    sentence = ratings.verdict(pd.DataFrame()).sentence
    assert (sentence.code, sentence) == ("no_votes", f"Keep voting: {sentence.values['reason']}")
    assert PEEKING.code == "peeking"
