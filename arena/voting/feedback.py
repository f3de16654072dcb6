"""The rules for the reasons, comments and reports that voters send."""

from arena.config.schema import FeedbackSettings
from arena.domain import Feedback
from arena.text import clean_text
from arena.voting.screen import Refusal

MAX_COMMENT = 1000


def checked_feedback(sent: Feedback, rules: FeedbackSettings) -> Feedback | None:
    """The feedback to store, or None if it is empty. Raises ``Refusal``."""
    comment = clean_text(sent.comment.strip())
    if len(comment) > MAX_COMMENT:
        raise Refusal("comment_too_long", length=len(comment), limit=MAX_COMMENT)
    if sent.reported:
        return Feedback((), comment, reported=True)
    if any(one not in rules.reasons for one in sent.reasons) or (comment and not rules.comments):
        raise Refusal("feedback_not_offered")
    reasons = tuple(reason for reason in rules.reasons if reason in sent.reasons)
    return Feedback(reasons, comment) if reasons or comment else None
