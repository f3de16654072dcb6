"""The HTML of each state of the voting page. Its classes decide which buttons show."""

from markupsafe import Markup

from arena.render.markdown import Renderer
from arena.voting.votes import Screen, VoteStatus
from arena.web.layout import render

NO_COOKIE = "Voting needs a cookie. Allow cookies for this site, then reload the page."

_RECEIPTS = {
    VoteStatus.SAVED: "Vote saved.",
    VoteStatus.SKIPPED: "Skipped.",
    VoteStatus.ALREADY_VOTED: "You had already voted on that pair, and that vote stands.",
    VoteStatus.TOO_SOON: "That click came just as this pair appeared, so it was not counted.",
    VoteStatus.NOT_OPEN: "That pair is no longer open, so nothing was counted.",
    VoteStatus.UNFINISHED: "There is more of this battle to read, so nothing was counted yet.",
    VoteStatus.REPORTED: "Reported, thank you. No vote was counted.",
    VoteStatus.UNDONE: "Vote undone.",
    VoteStatus.ALREADY_UNDONE: "That vote was already undone.",
    VoteStatus.TOO_LATE: "That can no longer be undone.",
}
_CALM = (None, VoteStatus.SAVED, VoteStatus.SKIPPED, VoteStatus.REPORTED, VoteStatus.UNDONE)
_WAS_CHECK = "That was a check item. It has no authors, and is not counted as a vote."
_WINNERS = {
    "model_a": "You chose A.",
    "model_b": "You chose B.",
    "tie": "You called it a tie.",
    "both_bad": "You found both bad.",
}


def stage(screen: Screen, question: str, markdown: Renderer) -> str:
    """The prompt and the two responses, or what stands in their place."""
    return render("vote/stage.html", screen=screen, question=question, markdown=markdown)


def live_stage(screen: Screen, question: str, markdown: Renderer) -> str:
    return render("vote/live.html", screen=screen, question=question, markdown=markdown)


def status(screen: Screen, quota: int | None = None) -> str:
    """One line on the last click, which a screen reader announces."""
    message = _RECEIPTS[screen.receipt] if screen.receipt else screen.problem
    if screen.reveal:
        a, b = screen.reveal.names
        message += f" {_WINNERS[screen.reveal.winner]} A was {a}; B was {b}."
    return notice(
        _WAS_CHECK if screen.was_check else message,
        warning=bool(screen.problem) or screen.receipt not in _CALM,
        votes_cast=screen.votes_cast,
        quota=quota,
        undo=screen.undo,
    )


def notice(
    message: str,
    *,
    warning: bool = True,
    votes_cast: int = 0,
    quota: int | None = None,
    undo: str = "",
) -> Markup:
    return render(
        "vote/status.html",
        message=message,
        warning=warning,
        votes_cast=votes_cast,
        quota=quota,
        undo=undo,
    )
