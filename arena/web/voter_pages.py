"""The plain pages that a voter meets before and after voting, and who may see results."""

from fastapi import Request, Response
from markupsafe import Markup

from arena.render.markdown import Renderer
from arena.services import Services
from arena.store.content import any_simulated
from arena.voting.eligibility import OUTSIDE, EndScreen
from arena.web.layout import page, render
from arena.web.middleware.operator_cookie import is_operator


class ResultsHidden(Exception):
    """A request for results from somebody who may not see them."""


class VoterPages:
    def __init__(self, services: Services) -> None:
        self._db, self._config = services.folder.db, services.folder.config
        self._onboarding = services.onboarding
        self._markdown = Renderer()

    def shows_results(self, request: Request) -> bool:
        return is_operator(request) or self._onboarding.may_see_results(request.state.voter)

    def guard_results(self, request: Request) -> None:
        """A dependency of every analysis page and download."""
        if not self.shows_results(request):
            raise ResultsHidden

    def results_hidden(self, request: Request, _: Exception) -> Response:
        words, shown = self._config.catalogue, self._config.study.show_results
        whom = words("notice.results_for_voters" if shown else "notice.results_for_operator")
        return self.notice(request, words("notice.results_hidden"), whom, 403)

    def ending(self, request: Request, ending: EndScreen) -> Response:
        status = 403 if ending.stop in OUTSIDE else 200
        return self.show(request, "vote/ended.html", status, ending=ending)

    def notice(self, request: Request, heading: str, message: str, status: int) -> Response:
        response = self.show(request, "vote/notice.html", status, heading=heading, message=message)
        response.headers["Referrer-Policy"] = "no-referrer"  # the address may hold a secret
        return response

    def show(
        self,
        request: Request,
        template: str,
        status: int,
        current: str = "vote",
        banner: Markup | None = None,
        **values: object,
    ) -> Response:
        words, study = self._config.catalogue, self._config.study
        content = render(template, words=words, study=study, markdown=self._markdown, **values)
        response = page(
            self._config,
            current,
            banner + content if banner else content,
            simulated=any_simulated(self._db),
            results=self.shows_results(request),
            operator=is_operator(request),
            status_code=status,
            words=words,
        )
        response.headers["Cache-Control"] = "no-store"
        return response
