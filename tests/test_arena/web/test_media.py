import re
import time
from base64 import b64decode
from html import unescape
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import soundfile
from fastapi.testclient import TestClient
from PIL import Image

from arena import Arena
from arena.domain import SKIP, Answer, Feedback
from arena.folder import open_folder
from arena.voting.pool import PoolVoting
from arena.web import media
from tests.media import clip, media_table

SETTINGS = "[voting]\nclick_guard_seconds = 0\n[study]\nshow_battles = true\n"


def addresses(client, page, tag="img"):
    shown = client.get(page)
    assert shown.status_code == 200, shown.text
    return [
        *map(unescape, re.findall(rf'<{tag} [^>]*?(?:src|href)="([^"]*media\?.*?)"', shown.text))
    ]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("images")


@pytest.fixture(scope="module")
def arena(path):
    """Images on three prompts with one text, the last held out. Six people vote on every pair."""
    (path / "arena.toml").write_text(SETTINGS)
    table = media_table(path / "given", prompts=3, prompt_files=True)
    frame = pd.read_csv(table)
    frame = frame.assign(held_out=frame["prompt"] == "Question 2?", prompt="Restore this picture.")
    frame.to_csv(table, index=False)
    with Arena(path) as opened:
        opened.add_responses(table)
        folder = open_folder(path)
        voting = PoolVoting(folder, np.random.default_rng(0))
        for voter in "uvwxyz":
            screen = voting.show(voter)
            while screen.exchanges:
                shown = screen.exchanges[0]
                winner = "model_a" if shown.file_a.id > shown.file_b.id else "model_b"
                screen = voting.vote(voter, screen.token, Answer(winner))
        voting.vote("r", voting.show("r").token, Answer(SKIP, Feedback(reported=True)))
        folder.db.close()
        yield opened


@pytest.fixture(scope="module")
def app(arena):
    return arena.app()


@pytest.fixture(scope="module")
def operator(arena, app):
    client = TestClient(app)
    client.get("/operator", params={"secret": arena.operator_secret()})
    return client


def voter(app):
    """A browser with an open battle, its token, and the addresses of its three files."""
    client = TestClient(app)
    client.get("/welcome")
    token, stage, _ = client.post("/gradio_api/run/show", json={"data": []}).json()["data"]
    return client, token, [*map(unescape, re.findall(r'src="(.*?)"', stage))]


def test_a_file_goes_to_its_battle_s_voter_alone_with_nothing_that_marks_it(app, operator):
    client, token, (_, a, b) = voter(app)
    assert a == f"media?battle={token}&side=a"
    first, second = client.get(a), client.get(b)
    assert (first.status_code, first.headers) == (200, second.headers)
    assert not first.headers.keys() & {"etag", "last-modified", "content-disposition"}
    assert Image.open(BytesIO(first.content)).size == Image.open(BytesIO(second.content)).size
    for other in (voter(app)[0], TestClient(app), operator):
        assert other.get(a).status_code == 404
    for wrong in ("media", f"{a}x", "media?battle=%00&side=a"):
        assert client.get(wrong).status_code == 404
    client.post("/gradio_api/run/skip", json={"data": [token]})
    assert client.get(a).status_code == 404


def test_ranges(app, monkeypatch):
    monkeypatch.setattr(media, "PART_BYTES", 100)
    client, _, (address, *_) = voter(app)
    size = len(whole := client.get(address).content)
    for asked, start, end in [
        ("0-1", 0, 2),
        ("10-", 10, 110),
        ("-5", size - 5, size),
        ("-200", size - 200, size),
        ("3-99999999", 3, size),
    ]:
        part = client.get(address, headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, whole[start:end])
        assert part.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
    for asked, status in [(f"{size}-", 416), ("-0", 416), ("0-1,4-5", 200), ("-", 200)]:
        assert client.get(address, headers={"Range": f"bytes={asked}"}).status_code == status


def test_readers_get_the_files_that_their_pages_show_and_no_others(app, operator, monkeypatch):
    reader = TestClient(app)
    pages = ["battles", "battles?id=1", "prompts", "models?name=cat"]
    pages += re.findall(r'href="(prompts\?id=.*?)"', operator.get("prompts").text)[:1]
    for page in [*pages, "operator?view=battles&only=reports"]:
        small, whole = addresses(operator, page)[0], addresses(operator, page, "a")[0]
        kinds = [operator.get(one).headers["content-type"] for one in (small, whole)]
        assert kinds == ["image/jpeg", "image/png"]
        assert reader.get(small).status_code == 404

    def files(client):
        listed = (one for n in range(1, 7) for one in addresses(client, f"battles?page={n}"))
        return {one.partition(".")[0]: one for one in listed}

    public, every = files(reader), files(operator)
    assert (len(public), len(every)) == (8, 12)
    own, held_out = next(iter(public.values())), min(every.keys() - public.keys())
    assert reader.get(own).status_code == 200
    assert reader.get(f"{held_out}.{own.partition('.')[2]}").status_code == 404
    monkeypatch.setattr(media, "may_read_battles", lambda *_, **__: False)
    assert reader.get(own).status_code == 404
    monkeypatch.undo()
    monkeypatch.setattr(media, "ADDRESS_SECONDS", -1)
    assert reader.get(own).status_code == 404


def test_nothing_is_said_of_the_length_or_wording_of_images(arena, operator):
    assert "length_a" not in arena.votes()
    audit = operator.get("audit").text
    assert "repeat another" not in audit
    assert "response_a" not in audit
    assert not re.search("refus|empty|length", operator.get("models?name=cat").text, re.I)


def test_the_report_embeds_small_images_but_none_that_is_held_out(arena, path, run, tmp_path):
    report = tmp_path / "report.html"
    assert run("report", path, "--examples", "--output", report).code == 0
    embedded = re.findall(r'src="data:image/jpeg;base64,(.*?)"', report.read_text())
    assert len(embedded) >= 9
    assert len(set(embedded)) <= 8
    assert Image.open(BytesIO(b64decode(embedded[0]))).size == (24, 16)


def test_the_report_embeds_the_start_of_each_clip(folder, run, tmp_path, monkeypatch):
    table = media_table(tmp_path / "given", "sound", ("ant", "bee"), prompts=1)
    (table.parent / "ant-0.wav").write_bytes(clip(seconds=12))
    run("import", table, "--dir", folder.path)
    voting = PoolVoting(folder)
    token, later = voting.show("me").token, time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    voting.vote("me", token, Answer("model_a"))
    report = tmp_path / "report.html"
    assert run("report", folder.path, "--examples", "--output", report).code == 0
    clips = [*map(b64decode, re.findall(r'"data:audio/mpeg;base64,(.*?)"', report.read_text()))]
    seconds = sorted(soundfile.info(BytesIO(one)).duration for one in clips)
    assert seconds == pytest.approx([0.75, 10], abs=0.1)
    assert max(map(len, clips)) < 170_000
