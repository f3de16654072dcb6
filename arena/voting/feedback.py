"""What a voter adds to a click, checked before anything is stored."""

import json

from arena.config.schema import FeedbackSettings
from arena.errors import ArenaError
from arena.store.feedback import Feedback
from arena.text import clean_text

MAX_COMMENT = 1000
_MAX_FORM = 20_000
_UNREADABLE = "Your note does not fit this page's form, so nothing was counted. Please reload."


def read_remark(
    form: object, rules: FeedbackSettings, *, reported: bool = False
) -> Feedback | None:
    """``form`` is JSON with ``reasons`` and ``comment``. None if there is nothing to store."""
    reasons, comment = _fields(form) if form else ([], "")
    comment = clean_text(comment.strip())
    if len(comment) > MAX_COMMENT:
        raise ArenaError(
            f"Your note has {len(comment):,} characters, and the limit is {MAX_COMMENT:,}, so "
            "nothing was counted. Please shorten it."
        )
    if reported:
        return Feedback((), comment, reported=True)
    if any(reason not in rules.reasons for reason in reasons) or (comment and not rules.comments):
        raise ArenaError(_UNREADABLE)
    given = tuple(reason for reason in rules.reasons if reason in reasons)
    return Feedback(given, comment) if given or comment else None


def _fields(form: object) -> tuple[list[object], str]:
    try:
        fields = json.loads(form) if isinstance(form, str) and len(form) <= _MAX_FORM else None
    except (ValueError, RecursionError):
        fields = None
    match fields:
        case {"reasons": list(reasons), "comment": str(comment)}:
            return reasons, comment
    raise ArenaError(_UNREADABLE)
