import re
import shutil

import pandas as pd
import pytest
from PIL.PngImagePlugin import PngInfo
from playwright.sync_api import expect

from tests.media import clip, image, media_table
from tests.processes import Server
from tests.test_browser.accessibility import expect_accessible
from tests.test_browser.steps import NO_GUARD, PHONE, expect_votes, make_arena, press, vote
from tests.test_browser.test_criteria import stored

MODELS = "zz-canary-1", "zz-canary-2"
GENERATORS = (
    "Adobe Firefly",
    "Black Forest Labs",
    "invokeai",
    "automatic1111",
    "c2pa.assertions",
    "Sampler: UniPC",
    "trainedAlgorithmicMedia",
)


def record_all(page):
    """A list that gains the address, headers and body of every answer to the page."""
    received = []

    def record(route):
        response = route.fetch()
        received.append(f"{response.url}{response.headers}".encode() + response.body())
        route.fulfill(response=response)

    page.route("**/*", record)
    return received


def found_in(received, names):
    """In any case, but for four letters, which megabytes of pixels can spell by chance."""
    served = b"".join(received)
    lowered = served.lower()

    def holds(name):
        text, among = (name.lower(), lowered) if len(name) > 4 else (name, served)
        return any(text.encode(encoding) in among for encoding in ("utf8", "utf-16-be"))

    return list(filter(holds, names))


def expect_refused(page, key, why):
    page.keyboard.press(key)
    expect(page.locator(".arena-status-warning")).to_contain_text(why)


def expect_ready(page):
    expect(page.locator(".arena-open")).to_be_visible()
    expect(page.locator("#arena-model_a")).to_be_enabled()


@pytest.mark.parametrize("pool", ["generated", "images"])
def test_an_image_study(tmp_path, run, visit, request, pool):
    if pool == "generated":
        table = media_table(tmp_path / "given", "image", MODELS, prompts=3, prompt_files=True)
        (tags := PngInfo()).add_text("Software", MODELS[0])
        for seed, path in enumerate(table.parent.glob(f"{MODELS[0]}*")):
            path.write_bytes(image(seed, pnginfo=tags))
    else:
        table = request.getfixturevalue("shared_data") / pool / "responses.csv"
    folder = make_arena(tmp_path / "arena", run, table, config=NO_GUARD + "reveal = true")
    with Server("serve", folder) as server:
        page = visit()
        received = record_all(page)
        page.route(broken := re.compile("side=b"), lambda route: route.abort())
        page.goto(server.url)
        expect(page.locator("#arena-media-note")).to_contain_text("did not load")
        expect_refused(page, "a", "did not load")
        page.unroute(broken)
        press(page, "Try again")
        expect_ready(page)
        a, b = (one.bounding_box() for one in page.locator(".arena-pane img").all())
        assert a | {"x": 0} == pytest.approx(b | {"x": 0}, abs=0.1)
        expect_accessible(page)

        page.get_by_role("button", name="Response A").press("Enter")
        dialog = page.get_by_role("dialog")
        page.keyboard.press("b")
        enlarged = dialog.get_by_alt_text("Response B")
        enlarged.click()
        assert enlarged.bounding_box()["width"] > 2 * min(b["width"], b["height"])
        expect_accessible(page)
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="Response A")).to_be_focused()
        assert stored(folder, "vote") == []
        assert sum(b"image/png" in one[:1000] for one in received) >= 2
        assert found_in(received, set(pd.read_csv(table)["model"])) == []

        page.keyboard.press("b")
        expect(page.locator(".arena-chosen img")).to_be_visible()
        page.keyboard.press("n")
        expect_ready(page)
        vote(page, total=2)
        page.unroute_all(behavior="ignoreErrors")

        page.goto(server.says(r"for you alone: (\S+)")[1])
        page.goto(server.url + "battles")
        first = page.locator(".arena-response img").first
        first.scroll_into_view_if_needed()
        first.evaluate("image => image.decode()")


def test_no_byte_names_the_generator_of_a_real_image(tmp_path, run, visit, shared_data):
    given = shutil.copytree(shared_data / "image_metadata", tmp_path / "given")
    given.chmod(0o700)
    files = sorted(given.glob("*.*g"))
    assert found_in([path.read_bytes() for path in files], GENERATORS) == list(GENERATORS)
    rows = [
        {"prompt": f"Picture {n // 2}", "model": MODELS[n % 2], "response_file": path.name}
        for n, path in enumerate([*files, files[0]])
    ]
    frame = pd.DataFrame(rows).assign(prompt_file="flux-1.jpg")
    frame.to_csv(given / "responses.csv", index=False)
    with Server("serve", make_arena(tmp_path / "arena", run, given / "responses.csv")) as server:
        page = visit(**PHONE)
        received = record_all(page)
        page.goto(server.url)
        expect_ready(page)
        a, b = (one.bounding_box() for one in page.locator(".arena-pane").all())
        assert a["y"] == b["y"]  # whoever sees A sees B
        page.get_by_role("button", name="Response B").tap()
        page.get_by_role("button", name="Close").tap()
        for total in range(1, 5):
            expect_ready(page)
            vote(page, total=total)
        page.unroute_all(behavior="ignoreErrors")
    assert sum(b"image/png" in one[:1000] for one in received) >= 12
    assert found_in(received, [*GENERATORS, *MODELS, *(path.stem for path in files)]) == []


@pytest.mark.parametrize("pool", ["generated", "speech"])
def test_a_graded_listening_study_on_a_phone(tmp_path, run, visit, request, pool):
    if pool == "generated":
        table = media_table(tmp_path / "given", "sound", MODELS, prompts=3)
        for seed, path in enumerate(table.parent.glob("*.wav")):
            path.write_bytes(clip(seed, seconds=1, artist=path.name))
    else:
        table = request.getfixturevalue("shared_data") / pool / "responses.csv"
    config = f'{NO_GUARD}scale = 5\n[criteria.natural]\nquestion = "Which is more natural?"\n'
    config += '[criteria.overall]\nquestion = "Which is better?"\n'
    folder = make_arena(tmp_path / "arena", run, table, config=config)
    with Server("serve", folder) as server:
        page = visit(**PHONE)
        received, note = record_all(page), page.locator("#arena-media-note")
        page.goto(server.url)
        expect(note).to_contain_text(re.compile(r"Still to hear.*: A\s\(\d\ssec\) and B"))
        clips = page.locator("audio")
        for one in clips.all():  # learning its length changes the note, and clears a warning
            expect(one).to_have_js_property("readyState", 4)
        expect_refused(page, "1", "Still to hear")
        expect_accessible(page)

        playing = clips.evaluate_all("""async ([a, b]) => {
            await a.play();
            await b.play();
            const playing = [!a.paused, !b.paused];
            b.currentTime = b.duration;
            await new Promise((done) => (b.onended = done));
            return playing;
        }""")
        assert playing == [False, True]
        page.get_by_role("button", name="Play next clip").tap()
        expect(note).to_contain_text("vote: B")  # skipping to its end was not hearing it
        expect(clips.first).to_have_js_property("ended", True)
        page.keyboard.press("p")
        expect(note).to_contain_text("heard enough")
        for key in ("1", "4", "Enter"):
            page.keyboard.press(key)
        expect_votes(page, 1)
        expect(note).to_contain_text("Still to hear")

        press(page, "Undo")
        expect(note).to_contain_text("heard enough")
        press(page, "Send vote")
        expect_votes(page, 1)
        expect(note).to_contain_text("Still to hear")
        press(page, "Skip")
        expect(page.locator(".arena-status")).to_contain_text("Skipped")
        page.unroute_all(behavior="ignoreErrors")
    assert stored(folder) == [("model_a", 2), ("model_b", 1)]
    assert sum(b"audio/wav" in one[:1000] for one in received) >= 4
    assert found_in(received, set(pd.read_csv(table)["model"])) == []
