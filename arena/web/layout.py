"""The layout that every page shares, and the reading of forms.

Links are relative and every page is one step below the root, so the site works under a sub-path.
"""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from arena.config import Config
from arena.errors import ArenaError
from arena.render.templating import Templates
from arena.words import Catalogue, load_catalogue

render = Templates("arena.web", "arena.render").render

# The analysis pages need no script and nothing from another host, so the browser may refuse both.
_CONTENT_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "media-src 'self'; form-action 'self'; base-uri 'none'"
)
_FOR_VOTERS = ("vote", "live", "instructions")


def may_read_battles(config: Config, *, voting: bool, operator: bool) -> bool:
    """Whether somebody who sees results may see texts beside names, which would unblind voters."""
    return operator or config.study.show_battles or not voting


def masthead(
    config: Config,
    words: Catalogue,
    current: str,
    *,
    simulated: bool,
    voting: bool = True,
    results: bool = True,
    operator: bool = False,
) -> Markup:
    """The title, the links between pages and, if need be, the warning about simulated votes.

    ``current`` names the page. Without ``voting`` there is no link to vote, and without
    ``results`` none to the analysis pages.
    """
    links = [("vote", "./")] if voting else []
    links += [("live", "live")] if voting and config.voting.mode == "both" else []
    links += [("instructions", "instructions")] if voting and config.study.instructions else []
    analyses = ["leaderboard", "groups", "audit"] if results else []
    if results and may_read_battles(config, voting=voting, operator=operator):
        analyses.append("battles")
    in_english = analyses + ["operator"] * operator
    links += [(name, name) for name in in_english]
    english = [] if words.language == "en" else in_english
    # A phone has room for one row of links, so it shows only the first page of the other part.
    far = analyses[1:] if current in _FOR_VOTERS else _FOR_VOTERS[1:]
    return render(
        "masthead.html",
        words=words,
        title=config.title,
        links=links,
        english=english,
        far=far,
        current=current,
        simulated=simulated,
    )


def page(
    config: Config,
    current: str,
    content: Markup,
    *,
    simulated: bool,
    voting: bool = True,
    results: bool = True,
    operator: bool = False,
    status_code: int = 200,
    words: Catalogue | None = None,
    scripts: bool = False,
) -> HTMLResponse:
    """A whole page around ``content``. Only a voter's page has ``words``: the rest are English."""
    name = words(f"masthead.{current}") if words else current.capitalize()
    words = words or load_catalogue()
    html = render(
        "page.html",
        words=words,
        title=f"{name} · {config.title}",
        masthead=masthead(
            config,
            words,
            current,
            simulated=simulated,
            voting=voting,
            results=results,
            operator=operator,
        ),
        content=content,
    )
    policy = _CONTENT_POLICY + "; script-src 'self'" * scripts
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return HTMLResponse(html, status_code, headers)


def refusal_page(
    words: Catalogue, message: str, root: str, status_code: int, headers: dict[str, str]
) -> HTMLResponse:
    """A refusal as a browser shows it. It says nothing of the arena, which may not be theirs."""
    html = render("refusal.html", words=words, message=message, root=root, lost=status_code == 404)
    return HTMLResponse(html, status_code, headers | {"Content-Security-Policy": _CONTENT_POLICY})


async def read_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(read_form)]


def incomplete_form() -> ArenaError:
    fact = "That form is incomplete, so nothing changed. Try it again."
    return ArenaError(fact, code="incomplete_form")
