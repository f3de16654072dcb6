import json

import pandas as pd

from arena.analysis.anonymity import attributes
from arena.files.options import ReadOptions
from arena.files.votes import read_vote_set

KEEP = ReadOptions(keep_texts=True)
COLUMNS = ["model_a", "model_b", "winner", "prompt_text", "response_a", "response_b"]


def votes(*rows, options=KEEP):
    return read_vote_set(pd.DataFrame(rows, columns=COLUMNS), options).frame


def test_votes_on_the_same_responses_share_an_item_on_either_side():
    frame = votes(
        ("x", "y", "a", "Hi?", "One.", "Two."),
        ("y", "x", "a", "Hi?", "Two.", "One.\n"),
        ("y", "x", "a", "Hi?", "One.", "Two."),
        ("x", "y", "a", "Ho?", "One.", "Two."),
        ("x", "y", "a", "Ho?", "", ""),
        options=None,
    )
    assert pd.factorize(frame["item"])[0].tolist() == [0, 0, 1, 2, -1]


def test_texts_that_read_the_same_share_an_item_however_they_were_saved():
    saved = ("A café.\nOpen?", "A cafe\u0301.\nOpen?", "A\xa0café.\nOpen?", "A café.\r\nOpen?")
    frame = votes(*(("x", "y", "a", text, text, "No.") for text in saved), options=None)
    assert frame["item"].nunique() == 1


def test_texts_are_kept_exactly_with_a_list_for_several_turns():
    frame = votes(
        ("x", "y", "a", ["Hi?", "And?"], ["One.", "# Three"], ["Two.", None]),
        ("x", "y", "a", "List some.", json.dumps(["a", "b"]), " 10.0.0.1 "),
        ("x", "y", "a", ["Hi?"], ["One."], ""),
    )
    assert frame.response_a.tolist() == [["One.", "# Three"], '["a", "b"]', "One."]
    assert frame.response_b[:2].tolist() == [["Two.", ""], " 10.0.0.1 "]
    assert frame.response_b.isna().tolist() == [False, False, True]
    assert (frame.length_a.tolist(), frame.headers_a.tolist()) == ([11, 10, 4], [1, 0, 0])


def test_strength_is_empty_for_a_tie_and_is_no_attribute(saved):
    rows = "x,y,a,3,i1\nx,y,tie,1,i1\nx,y,b,,i2\nx,y,b,1,i2"
    frame = read_vote_set(saved(f"model_a,model_b,winner,strength,item\n{rows}")).frame
    assert frame.strength.fillna(0).tolist() == [3, 0, 0, 1]
    assert not {"item", "strength"} & set(attributes(frame))


def test_a_strength_on_another_scale_is_kept_apart(saved):
    read = read_vote_set(saved("model_a,model_b,winner,strength\nx,y,a,0.7\n"))
    assert (read.notes[0].code, read.frame.strength_text[0]) == ("unclear_strength", 0.7)
