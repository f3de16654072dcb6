import pandas as pd
import pytest

from arena.errors import ArenaError
from arena.files.options import ReadOptions
from arena.importing.run import import_tables
from arena.store import content
from arena.store.tables import text_key

ASKED = "Resume el documento."


def sheet(column="texto", models="abc", documents=range(3), length=20):
    rows = [
        (f"d{n}", ASKED, f"Noticia {n}. " * length, model, f"{n}: lo que dice {model}")
        for n in documents
        for model in models
    ]
    return pd.DataFrame(rows, columns=["id", "prompt", column, "model", "response"])


def codes(folder, *tables, **options):
    return {line.code for line in import_tables(folder.db, tables, **options).lines}


def stored(folder, column="texto"):
    """For each prompt, the number in its document and those in its responses."""
    with folder.db.read() as connection:
        prompts, responses = content.all_prompts(connection), content.all_responses(connection)
    return sorted(
        (one.attributes[column][8], "".join(r.text[0] for r in responses if r.prompt_id == one.id))
        for one in prompts
    )


APART = [("0", "000"), ("1", "111"), ("2", "222")]


@pytest.mark.parametrize("columns", [{}, {"prompt_id": "id"}])
def test_documents_with_ids_stay_apart_before_show_is_set(folder, columns):
    said = codes(folder, sheet(), options=ReadOptions(columns))
    assert {"documents_apart", "attributes_to_show"} <= said
    assert stored(folder) == APART


def test_a_shown_column_tells_prompts_apart_in_any_order_of_files(folder):
    for documents, models in (([0], "a"), ([1, 2], "ab"), ([0], "b"), ([2, 1, 0], "c")):
        rows = sheet(models=models, documents=documents, length=1).drop(columns="id")
        codes(folder, rows, shown=["Texto"])
    assert stored(folder) == APART


def test_later_responses_find_their_document_or_are_refused(folder):
    codes(folder, sheet(models="a")[["id", "prompt", "texto"]])
    codes(folder, sheet(models="a").drop(columns="id"))
    codes(folder, sheet(models="b").drop(columns="texto"))
    codes(folder, sheet(models="c").assign(texto=lambda rows: rows.texto + "\n"))
    assert stored(folder) == APART
    with pytest.raises(ArenaError, match=r"3 prompts have the text .* differ in 'texto'"):
        codes(folder, sheet(models="d").drop(columns=["id", "texto"]))


@pytest.mark.parametrize("rows", [sheet().drop(columns="id"), sheet(models="a")])
def test_documents_in_doubt_keep_the_key_of_their_text_with_a_warning(folder, rows):
    assert "documents_merged" in codes(folder, rows)
    with folder.db.read() as connection:
        assert [one.text_key for one in content.all_prompts(connection)] == [text_key(ASKED)]


def test_each_samples_own_reasoning_makes_no_new_prompt(folder):
    rows = sheet("thoughts").assign(id=range(9), thoughts=lambda rows: rows.response * 9)
    assert not {"documents_apart", "documents_merged"} & codes(folder, rows)


def test_a_document_is_corrected_under_its_id(folder):
    for n in range(2):
        rows = sheet(models="a", documents=[n])[["prompt", "texto"]].assign(id="d")
        codes(folder, rows, shown=["texto"])
    assert stored(folder) == [("1", "")]


@pytest.mark.parametrize(("column", "shown"), [("documento", []), ("noticia", ["Noticia"])])
def test_a_wide_sheets_document_is_no_model(folder, column, shown):
    wide = sheet(column).pivot(index=["id", "prompt", column], columns="model", values="response")
    codes(folder, wide.reset_index(), shown=shown)
    assert stored(folder, column) == APART
