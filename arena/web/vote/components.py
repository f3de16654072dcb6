"""What the pool page and the live page are both built from.

All that is built here reaches every browser through Gradio's ``/config``, so it starts with
nothing of any battle, and holds only a random token afterwards.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import gradio as gr

from arena.config.schema import FeedbackSettings
from arena.store.feedback import Feedback
from arena.voting.feedback import MAX_COMMENT, read_remark
from arena.voting.votes import SKIP
from arena.web.layout import render

CHOICES = MappingProxyType(
    {"model_a": "A is better", "model_b": "B is better", "tie": "Tie", "both_bad": "Both are bad"}
)
QUIET: Mapping[str, Any] = MappingProxyType(
    {"api_visibility": "private", "show_progress": "hidden"}
)
EVENT: Mapping[str, Any] = MappingProxyType({**QUIET, "queue": False})
"""The queue is five times slower, so only streams use it."""

NOT_SAVED = "Your vote was not saved. Please send it again in a moment."
NOT_UNDONE = "Your vote could not be undone just now. Please try again in a moment."
NOT_LOADED = "The next pair could not be loaded. Please reload the page in a moment."


def html(element_id: str, content: str | None = None) -> gr.HTML:
    # Only the default template is safe: a custom one would run ${...} in a response.
    return gr.HTML(content, elem_id=element_id, apply_default_css=False, js_on_load=None)


def add_masthead(page: gr.Blocks, masthead: Callable[[gr.Request], str], api_name: str) -> None:
    page.load(masthead, None, html("arena-top"), api_name=api_name, **EVENT)


def choice_buttons(skip_label: str) -> dict[str, gr.Button]:
    with gr.Row(elem_id="arena-choices"):
        return {
            choice: gr.Button(label, elem_id=f"arena-{choice}", min_width=0)
            for choice, label in {**CHOICES, "skip": skip_label}.items()
        }


REPORT = "report"

Handler = Callable[..., Awaitable[Any]]


def meaning(button: str, form: object, rules: FeedbackSettings) -> tuple[str, Feedback | None]:
    """A report is a skip with a remark. Raises ``ArenaError`` with words for the voter."""
    reported = button == REPORT
    return SKIP if reported else button, read_remark(form, rules, reported=reported)


class Notes:
    def __init__(self, rules: FeedbackSettings) -> None:
        self._with_votes = bool(rules.reasons or rules.comments)
        html("arena-notes", render("vote/notes.html", rules=rules, most=MAX_COMMENT))
        self._form = gr.Textbox(visible=False)
        self._report = gr.Button(elem_id="arena-do-report")
        self._undo = gr.Button(elem_id="arena-do-undo")

    def wire(
        self,
        buttons: dict[str, gr.Button],
        voting: Callable[[str], Handler],
        undo: Handler,
        outputs: Sequence[Any],
        prefix: str = "",
    ) -> None:
        """``outputs`` begins with the token. A vote takes that alone, unless notes are on."""
        token = outputs[0]
        for choice, button in {**buttons, REPORT: self._report}.items():
            form = "arena-report-form" if choice == REPORT else "arena-vote-form"
            noted = self._with_votes or choice == REPORT
            button.click(
                voting(choice),
                [token, self._form] if noted else token,
                outputs,
                js=f"(token) => [token, arenaNote('{form}')]" if noted else None,
                api_name=prefix + choice,
                **EVENT,
            )
        offered = "() => [document.getElementById('arena-undo')?.value ?? '']"
        self._undo.click(undo, token, outputs, js=offered, api_name=f"{prefix}undo", **EVENT)
