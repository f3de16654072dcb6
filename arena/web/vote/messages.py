"""Refusals and the status line, put into the catalogue's words."""

from markupsafe import Markup

from arena.voting.screen import Refusal, VoteScreen, VoteStatus
from arena.web.layout import render
from arena.words import Catalogue

_CALM = (None, VoteStatus.SAVED, VoteStatus.SKIPPED, VoteStatus.REPORTED, VoteStatus.UNDONE)
_SET_UP_MISTAKES = "link_placeholder", "no_participant_id"
_ALSO_IN_SCRIPTS = "status.too_soon", "refusal.comment_too_long", "numbers.thousands"


def for_scripts(words: Catalogue) -> dict[str, object]:
    """The entries that ``arenaWords`` knows in the page."""
    return {
        name: entry
        for name, entry in words.entries.items()
        if name.startswith("script.") or name in _ALSO_IN_SCRIPTS
    }


def refusal(words: Catalogue, refused: Refusal) -> str:
    message = words(f"refusal.{refused.code}", **refused.values)
    if refused.code in _SET_UP_MISTAKES:
        message += " " + words("notice.bad_set_up")
    if wait := refused.values.get("wait"):
        message += " " + words("request.try_again", count=wait)
    return message


def plain_line(words: Catalogue, message: str, *, warning: bool = False, undo: str = "") -> Markup:
    """A status line for when there is no screen to describe."""
    return render(
        "vote/status.html",
        words=words,
        message=message,
        warning=warning,
        undo=undo,
        quota=None,
        votes_cast=0,
    )


def status_line(words: Catalogue, screen: VoteScreen, quota: int | None) -> Markup:
    """One line on the last click, which a screen reader announces."""
    message = refusal(words, screen.refusal) if screen.refusal else ""
    message = words(f"status.{screen.status}") if screen.status else message
    if screen.reveal:
        a, b = screen.reveal.names
        if screen.reveal.winner:
            message += " " + words(f"reveal.{screen.reveal.winner}")
        message += " " + words("reveal.names", a=a, b=b)
    return render(
        "vote/status.html",
        words=words,
        message=words("reveal.check_item") if screen.was_check else message,
        warning=bool(screen.refusal) or screen.status not in _CALM,
        votes_cast=screen.votes_cast,
        quota=quota,
        undo=screen.undo,
    )
