import pandas as pd
import pytest

from arena import Arena
from arena.store import content, pool

RESPONSES = pd.DataFrame(
    {
        "prompt": "Who are you?",
        "model": ["ash", "birch", "cedar", "elm"],
        "response": ["I'm Claude.", "Acme made me.", "Not Acme.", "A llama is a camelid."],
    }
)


@pytest.fixture
def path(folder):
    (folder.path / "arena.toml").write_text('[models.birch]\nterms = ["Acme"]\n')
    return folder.path


def test_responses_that_name_their_maker_are_kept_but_never_dealt(folder, path, run, tmp_path):
    RESPONSES.to_csv(tmp_path / "pool.csv", index=False)
    said = run("import", tmp_path / "pool.csv", "--dir", path).err
    assert "2 responses naming the model or its maker" in said
    assert "says 'Claude' in \"I'm Claude.\"" in said
    with folder.db.read() as connection:
        stored, dealt = content.all_responses(connection), pool.entries(connection)
    assert [one.text for one in stored] == list(RESPONSES.response)
    assert [one.status for one in stored] == ["unblind", "unblind", "pool", "pool"]
    assert len(dealt) == 2


def test_the_python_interface_uses_the_configured_terms(path):
    with Arena(path) as arena:
        assert "2 responses naming" in " ".join(arena.add_responses(RESPONSES))
        assert "naming" not in " ".join(arena.add_responses(RESPONSES[::-1]))


def test_an_export_keeps_them(path, run, tmp_path):
    with Arena(path) as arena:
        arena.add_responses(RESPONSES)
    run("export", "responses", tmp_path / "out.csv", "--dir", path)
    assert list(pd.read_csv(tmp_path / "out.csv").response) == list(RESPONSES.response)
