"""Splits an answer from reasoning that arrives inside it, between ``<think>`` tags."""

import re

from arena.domain import Reply

_OPENING = ("<think>", "<thinking>")
_CLOSING = ("</think>", "</thinking>")
_OPENS = re.compile("|".join(_OPENING))
_CLOSES = re.compile("|".join(_CLOSING))
_MID_SENTENCE = re.compile(r"""(?:[\w,:] |\s["'(\u201c\u2018]|\*\*)\Z""")


class ReasoningSplitter:
    """Adds each chunk to a reply's text or to its reasoning.

    Reasoning comes first or not at all, so an opening tag counts only at the very start. Some
    chat templates write that tag themselves, and then the closing tag is the only sign.
    """

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._held = ""
        self._inside = False
        self._tags_are_text = False

    def feed(self, chunk: str) -> None:
        rest, self._held = self._held + chunk, ""
        while rest:
            rest = self._reason(rest) if self._inside else self._answer(rest)

    def flush(self, complete: bool) -> None:
        """What looked like the start of a tag was text, if the model meant to end there."""
        held, self._held = self._held, ""
        if self._inside:
            self._reply.reasoning += held
        elif complete:
            self._reply.text += held

    def _reason(self, text: str) -> str:
        if not (tag := _CLOSES.search(text)):
            self._reply.reasoning += self._hold_partial_tag(text)
            return ""
        self._reply.reasoning += text[: tag.start()]
        self._inside, self._tags_are_text = False, True
        return text[tag.end() :]

    def _answer(self, text: str) -> str:
        reply = self._reply
        if not reply.text:
            text = text.lstrip()
            if tag := _OPENS.match(text) or _CLOSES.match(text):
                self._inside = tag[0] in _OPENING
                self._tags_are_text = True
                return text[tag.end() :]
        if self._tags_are_text or reply.reasoning or not (tag := _CLOSES.search(text)):
            reply.text += self._hold_partial_tag(text)
            return ""
        before, after = reply.text + text[: tag.start()], text[tag.end() :]
        in_sentence = _MID_SENTENCE.search(before[-2:])
        if in_sentence and not after:
            reply.text, self._held = before, tag[0]
        elif _OPENS.search(before) or _in_code(before) or (in_sentence and after[0] != "\n"):
            reply.text, self._tags_are_text = before + tag[0], True
        else:
            reply.unopened, reply.text, reply.reasoning = True, "", before
        return after

    def _hold_partial_tag(self, text: str) -> str:
        at = text.rfind("<")
        end = text[at:]
        if at < 0 or not any(tag.startswith(end) and tag != end for tag in _OPENING + _CLOSING):
            return text
        self._held = end
        return text[:at]


def _in_code(before: str) -> bool:
    """Whether a fenced block, or backticks on the last line, are still open."""
    line = before.rpartition("\n")[2].replace("```", "")
    return bool(before.count("```") % 2 or line.count("`") % 2)
