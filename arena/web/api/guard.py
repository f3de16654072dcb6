"""The API's token, which alone opens it. Its requests pass none of the pages' cookies."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.batching import Batcher
from arena.services import Services
from arena.store.settings import API_TOKEN, stored_secret
from arena.web.api.problems import problem
from arena.web.middleware.rate_limits import limit, network, sends_json
from arena.web.middleware.requests import API, is_for_api, route_path

DESCRIPTION = f"{API}/openapi.json"


class ApiGuard:
    """Gives the API its requests, and the site the rest.

    The token is read each time, so a new one holds at once in every process.
    """

    def __init__(self, app: ASGIApp, api: ASGIApp, services: Services) -> None:
        self._site, self._api = app, api
        self._db, self._limits = services.folder.db, services.limits
        self._token = Batcher(self._read_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._site
        if scope["type"] == "http" and is_for_api(scope):
            token = await self._token.submit(None)
            answer = self._refusal(scope, token) or self._api
        await answer(scope, receive, send)

    async def _read_token(self, requests: list[None]) -> list[str | None]:
        token = await self._db.read_async(lambda: stored_secret(self._db, API_TOKEN))
        return [token] * len(requests)

    def _refusal(self, scope: Scope, token: str | None) -> Response | None:
        if token is None:
            return problem(404, "api_off", "The API is off. `arena token` turns it on.")
        if route_path(scope) == DESCRIPTION:
            return None
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return _unauthorized("no_token", "Send the header Authorization: Bearer TOKEN.")
        if not hmac.compare_digest(given.strip().encode(), token.encode()):
            # The right token never waits, or one stale worker would shut the others out.
            limit(self._limits.wrong_secrets, f"api {network(scope)}", "wrong tokens")
            self._limits.rejections.add("wrong token")
            return _unauthorized("wrong_token", "That is not this arena's token.")
        if scope["method"] == "POST" and "content-type" in Headers(scope=scope):
            detail = "Send the body as application/json."
            return None if sends_json(scope) else problem(415, "not_json", detail)
        return None


def _unauthorized(code: str, fact: str) -> Response:
    detail = f"{fact} `arena token` prints it."
    return problem(401, code, detail, headers={"WWW-Authenticate": "Bearer"})
