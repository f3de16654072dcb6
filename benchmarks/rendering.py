"""Compare every real prompt and response with what is displayed, and lay each out on a phone.

The distinct texts come from the public data that ``benchmarks/__init__.py`` lists. A comparison
that shares no code with the renderer requires every character in order, unless one of its own
patterns calls it markup. It also requires indentation, and the letters, digits and signs of each
formula, though not their layout. Chromium lays each text out at 390 px, and a word that no
scrolling reaches counts as clipped. The renderer and the comparison were both developed on these
texts.
"""

import os
import shutil

from playwright.sync_api import sync_playwright

from arena.render.markdown import Renderer
from benchmarks.big_votes import COUNTS
from benchmarks.studies import print_row
from tests.lost_text import lost, on_a_phone
from tests.real_texts import real_texts

BATCH = 100


def main() -> None:
    texts, render = real_texts(COUNTS.parents[1]), Renderer()
    kinds = {
        "Prompts": [(one.text, render.prompt(one.text)) for one in texts if not one.model],
        "Responses": [(one.text, render(one.text)) for one in texts if one.model],
    }
    print_row(["Texts", "Number", "Lose text", "Clipped", "Scroll sideways in part"])
    print_row(["---"] * 5)
    with sync_playwright() as playwright:
        path = os.environ.get("ARENA_TEST_BROWSER") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=path).new_page()
        for kind, pairs in kinds.items():
            found = (lost(text, html, markdown=kind == "Responses") for text, html in pairs)
            losses, panes = [loss for loss in found if loss], []
            for start in range(0, len(pairs), BATCH):
                panes += on_a_phone(page, [html for _, html in pairs[start : start + BATCH]])
            clipped = [pane["clipped"] for pane in panes if pane["clipped"]]
            scrolling = sum(pane["scrolls"] for pane in panes)
            print_row([kind, f"{len(pairs):,}", len(losses), len(clipped), scrolling])
            for fault in losses + clipped:
                print(f"  {fault[:120]!r}")


if __name__ == "__main__":
    main()
