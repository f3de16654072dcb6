"""The operator page's route. It has one address, so that one check guards all that it does."""

from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from types import MappingProxyType
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from markupsafe import Markup

from arena.admin.bursts import exclude_burst
from arena.admin.exclusions import set_excluded
from arena.admin.invitations import base_url, revoke
from arena.admin.study_settings import close_study, pause_study, reopen_study
from arena.errors import ArenaError, StorageError
from arena.services import Services
from arena.store.content import any_simulated
from arena.store.exclusions import KINDS
from arena.web.layout import incomplete_form, page, read_form, render
from arena.web.middleware.operator_cookie import OperatorAuth, OperatorMiddleware, is_operator
from arena.web.middleware.requests import UPLOAD_TOKEN, is_upload
from arena.web.operator.downloads import download
from arena.web.operator.invite import invite_tab, invite_typed
from arena.web.operator.navigation import TABS, Navigation
from arena.web.operator.study import STUDY_ACTIONS, StudyTab
from arena.web.operator.tabs import OperatorViews
from arena.web.operator.uploads import UPLOAD_ACTIONS, UploadTab, received_files
from arena.web.results.board import explain, refreshing_if_unavailable

_WRONG = "That is not this arena's secret."
_STALE = "That form is out of date or came from another site, so nothing changed. Try it again."
_STOP_AND_GO = MappingProxyType(
    {"pause": pause_study, "close": close_study, "reopen": reopen_study}
)


def add_operator(app: FastAPI, services: Services, url: str | None = None) -> None:
    """Call it before anything is mounted at the root. ``url`` is where a proxy offers the site."""
    operator_page = OperatorPage(services, url)

    @app.get("/operator")
    def show(request: Request) -> Response:
        return operator_page.answer(request, None)

    @app.post("/operator")
    async def act(request: Request) -> Response:
        if is_upload(request.scope):
            return await operator_page.upload(request)
        return await run_in_threadpool(operator_page.answer, request, await read_form(request))


def recognise_operator(app: FastAPI, services: Services) -> None:
    """Call it after the pages are added, as the middleware that is added last runs first."""
    app.add_middleware(OperatorMiddleware, auth=OperatorAuth(services))


class OperatorPage:
    def __init__(self, services: Services, url: str | None) -> None:
        self._folder, self._auth = services.folder, OperatorAuth(services)
        self._results, self._url, self._uploads = services.results, url, UploadTab(services.folder)
        self._views = OperatorViews(services.results, services.folder)
        self._study = StudyTab(services)

    def answer(self, request: Request, form: Mapping[str, str] | None) -> Response:
        return _unstored(partial(self._answer, request, form))

    async def upload(self, request: Request) -> Response:
        """The body is read only once the sender is known to be the operator."""
        token = request.query_params[UPLOAD_TOKEN]
        if not (is_operator(request) and self._auth.signed(request, token)):
            return await run_in_threadpool(self.answer, request, {})
        try:
            async with received_files(request, self._folder.config.guards.upload_bytes) as files:
                return _go_to(await run_in_threadpool(self._uploads.receive, files))
        except ArenaError as error:
            return await run_in_threadpool(_unstored, partial(self._show, request, *explain(error)))

    def _answer(self, request: Request, form: Mapping[str, str] | None) -> Response:
        query = request.query_params
        if (secret := (query if form is None else form).get("secret")) is not None:
            redirect = RedirectResponse("operator", HTTPStatus.SEE_OTHER)
            return (
                redirect
                if self._auth.sign_in(request, redirect, secret)
                else self._sign_in_page(_WRONG)
            )
        if not is_operator(request):
            return self._sign_in_page("")
        if form is not None and not self._auth.signed(request, form.get("token", "")):
            return self._show(request, _STALE, HTTPStatus.FORBIDDEN, form)
        try:
            if form is not None:
                return self._act(request, form)
            if "download" in query:
                return download(self._results, self._folder, self._base(request), query["download"])
        except ArenaError as error:
            return self._show(request, *explain(error), form)
        return self._show(request)

    def _act(self, request: Request, form: Mapping[str, str]) -> Response:
        back = _go_to(urlencode(request.query_params.multi_items()))
        action, kind = form.get("action", ""), form.get("kind", "")
        if action == "sign-out":
            self._auth.sign_out(request, back)
        elif action in UPLOAD_ACTIONS:
            return _go_to(self._uploads.act(request.query_params, form))
        elif action == "invite":
            invite_typed(self._folder, form.get("people", ""))
        elif action in ("revoke", "renew"):
            name, renew = form.get("name", ""), action == "renew"
            revoke(self._folder.db, [name], renew=renew)
            return _go_to(urlencode({**request.query_params, "renewed": name if renew else ""}))
        elif action in _STOP_AND_GO:
            _STOP_AND_GO[action](self._folder)
        elif action in STUDY_ACTIONS:
            if not self._study.act(form):
                return self._show(request, refused_form=form)
            if (following := request.query_params.get("next")) in TABS:
                return _go_to(f"view={following}")
            people = form.get("people", "")[:9]
            return _go_to(urlencode({"view": "study", "saved": "1", "people": people}))
        elif (action, kind) == ("exclude", "burst"):
            exclude_burst(self._folder, form.get("reason", ""))
        elif action in ("exclude", "restore") and kind in KINDS:
            name, reason = form.get("name", ""), form.get("reason", "")
            set_excluded(self._folder.db, kind, [name], reason, undo=action == "restore")
        else:
            raise incomplete_form()
        return back

    def _show(
        self,
        request: Request,
        problem: str = "",
        status: int = HTTPStatus.OK,
        refused_form: Mapping[str, str] | None = None,
    ) -> Response:
        query, token = request.query_params, self._auth.form_token(request)
        navigation = Navigation.of(self._folder)
        tab = query["view"] if query.get("view") in TABS else navigation.first_tab
        try:
            content = self._content(request, tab, token, refused_form or {})
        except ArenaError as error:
            content, (problem, status) = Markup(), explain(error, reloads=True)
        html = render(
            "operator/frame.html",
            tabs=TABS,
            tab=tab,
            navigation=navigation,
            next_step="upload" not in query and navigation.after(tab),
            token=token,
            problem=problem,
            content=content,
        )
        shown = page(
            self._folder.config,
            "operator",
            html,
            simulated=any_simulated(self._folder.db),
            results=navigation.contents.battles,
            operator=True,
            status_code=status,
            scripts=tab in ("study", "invite"),
        )
        return refreshing_if_unavailable(shown)

    def _content(self, request: Request, tab: str, token: str, typed: Mapping[str, str]) -> Markup:
        if tab == "responses":
            return self._uploads.show(request.query_params, token, typed)
        if tab == "study":
            return self._study.show(request.query_params, token, typed)
        if tab == "invite":
            return invite_tab(self._folder, self._base(request), request.query_params, token, typed)
        return self._views.show(tab, request.query_params, token, typed)

    def _base(self, request: Request) -> str:
        """The address that voters are given: the proxy's, or else the operator's own."""
        # ``request.base_url`` would leave out the path at which a program has mounted the site.
        own = request.url.replace(path=f"{request.scope.get('root_path', '')}/", query="")
        return base_url(self._url or str(own))

    def _sign_in_page(self, problem: str) -> Response:
        content, config = render("operator/sign_in.html", problem=problem), self._folder.config
        status = HTTPStatus.FORBIDDEN
        return page(config, "operator", content, simulated=False, results=False, status_code=status)


def _go_to(query: str) -> Response:
    return RedirectResponse(f"operator?{query}".rstrip("?"), HTTPStatus.SEE_OTHER)


def _unstored(answer: Callable[[], Response]) -> Response:
    try:
        response = answer()
    except StorageError as error:
        response = Response(*explain(error), media_type="text/plain")
    response.headers["Cache-Control"] = "no-store"
    return response
