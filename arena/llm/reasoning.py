"""Splits an answer from reasoning that arrives inside it, between tags such as ``<think>``.

A tag in code or in a sentence stays in the answer. Reasoning in a ``reasoning`` or
``reasoning_content`` field, or in ``thinking`` parts, is taken by :mod:`arena.llm.stream`.
"""

import re
from collections.abc import Iterable

from arena.domain import Reply

_NAMES = ("think", "thinking", "thought", "thoughts", "reason", "reasoning", "seed:think")
_CLOSING_OF = {
    **{f"<{n}>": f"</{n}>" for name in _NAMES for n in (name, name.title(), name.upper())},
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
}
_INTERCHANGEABLE = ("</think>", "</thinking>")
# Alone, a tag like </reason> is more likely the end of some XML element.
_LONE_CLOSING = [tag for tag in _CLOSING_OF.values() if "reason" not in tag.lower()]
_TAGS = (*_CLOSING_OF, *_CLOSING_OF.values())
_PARTIAL_TAGS = frozenset(tag[:end] for tag in _TAGS for end in range(1, len(tag)))
_LONGEST_TAG = max(map(len, _TAGS))


def _any_of(tags: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, tags)))


_OPENS, _CLOSES_ALONE = _any_of(_CLOSING_OF), _any_of(_LONE_CLOSING)
_MID_SENTENCE = re.compile(r"""(?:[\w,:] |\s["'(\u201c\u2018]|\*\*)\Z""")
_ABOUT_THE_TAG = re.compile(r" (?:is (?:an?|the|used|how)|and|tags?|tokens?|marks|opens) ")
_TAG_LIKE = re.compile(r"<\|?[^\W\d][\w:▁|-]{0,40}>|\[[A-Z_]{3,40}\](?!\()|◁\w{1,40}▷")


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer and the reasoning in a whole text. One without reasoning comes back as it is."""
    reply = Reply()
    splitter = ReasoningSplitter(reply)
    splitter.feed(text)
    splitter.flush(complete=True)
    return (text, "") if reply.text == text.lstrip() else (reply.text, reply.reasoning)


def leading_tag(answer: str) -> str:
    """The tag with which an answer starts, if any: it may open reasoning of an unknown kind."""
    return tag[0] if (tag := _TAG_LIKE.match(answer)) else ""


class ReasoningSplitter:
    """Adds each chunk to a reply's text or to its reasoning.

    Reasoning comes first or not at all, so an opening tag counts only before the answer. Some
    chat templates write that tag themselves, and then the closing tag is the only sign.
    """

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._held = ""
        self._opening = ""
        """The tag of the reasoning that is open."""
        self._tags_are_text = False

    def feed(self, chunk: str) -> None:
        rest, self._held = self._held + chunk, ""
        while rest:
            rest = self._reason(rest) if self._opening else self._answer(rest)

    def flush(self, complete: bool) -> None:
        """What looked like the start of a tag was text, if the model meant to end there."""
        held, self._held = self._held, ""
        if self._opening:
            self._reply.reasoning += held
            if complete:
                self._restore_if_mentioned()
        elif complete:
            self._reply.text += held

    def _reason(self, text: str) -> str:
        closing = _CLOSING_OF[self._opening]
        closings = _INTERCHANGEABLE if closing in _INTERCHANGEABLE else (closing,)
        if not (tag := _any_of([self._opening, *closings]).search(text)):
            self._reply.reasoning += self._hold_partial_tag(text)
            return ""
        self._reply.reasoning += text[: tag.start()]
        if tag[0] != self._opening:  # which some servers repeat in each chunk
            if _MID_SENTENCE.search(self._reply.reasoning[-2:]):
                self._restore_if_mentioned(tag[0])
            self._opening = ""
        return text[tag.end() :]

    def _restore_if_mentioned(self, closing: str = "") -> None:
        """Give back an answer that has the tag as its subject, as in "<think> is a tag"."""
        reply = self._reply
        if _ABOUT_THE_TAG.match(reply.reasoning):
            reply.text, reply.reasoning = self._opening + reply.reasoning + closing, ""
            self._opening = ""

    def _answer(self, text: str) -> str:
        reply = self._reply
        if not reply.text:
            text = text.lstrip()
            if tag := _OPENS.match(text) or _CLOSES_ALONE.match(text):
                self._opening = tag[0] if tag[0] in _CLOSING_OF else ""
                self._tags_are_text = True
                return text[tag.end() :]
        if self._tags_are_text or reply.reasoning or not (tag := _CLOSES_ALONE.search(text)):
            reply.text += self._hold_partial_tag(text)
            return ""
        before, after = reply.text + text[: tag.start()], text[tag.end() :]
        in_sentence = _MID_SENTENCE.search(before[-2:])
        if in_sentence and not after:
            reply.text, self._held = before, tag[0]
        elif _was_opened(before, tag[0]) or _in_code(before) or (in_sentence and after[0] != "\n"):
            reply.text, self._tags_are_text = before + tag[0], True
        else:
            reply.unopened, reply.text, reply.reasoning = True, "", before
        return after

    def _hold_partial_tag(self, text: str) -> str:
        for at in range(max(0, len(text) - _LONGEST_TAG), len(text)):
            if text[at:] in _PARTIAL_TAGS:
                self._held = text[at:]
                return text[:at]
        return text


def _was_opened(before: str, closing: str) -> bool:
    """Whether the text has an opening tag, even one with attributes, as XML may."""
    return bool(_OPENS.search(before)) or f"<{closing[2:-1]} " in before


def _in_code(before: str) -> bool:
    """Whether a fenced block, or backticks on the last line, are still open."""
    line = before.rpartition("\n")[2].replace("```", "")
    return bool(before.count("```") % 2 or line.count("`") % 2)
