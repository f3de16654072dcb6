"""The voter's cookie: a random token, signed, which scripts cannot read."""

import hashlib
import secrets

from itsdangerous import BadSignature, Signer
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.rate_limits import RateLimiter
from arena.store.voters import token_hash
from arena.voting.onboarding import INVITE
from arena.web.middleware.rate_limits import limit, network
from arena.web.middleware.requests import route_path

COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow

_VOTER_PAGES = ("/", "/live", "/welcome", "/consent")


def set_voter_token(request: HTTPConnection, token: str) -> None:
    """Have the response give this browser a known person's token, in place of its own."""
    request.state.new_token[:] = [token]


def cookie_path(scope: Scope) -> str:
    """The path for cookies, which keeps them from other sites under the same name."""
    return f"{scope.get('root_path', '')}/"


class VoterCookieMiddleware:
    """Sets ``request.state.voter`` to a keyed hash of the browser's token, or to None.

    Only opening a page hands out a token, so a browser that refuses cookies is nobody, rather
    than a new voter with each click. ``request.state.returning`` says that the browser
    brought its token with it.
    """

    def __init__(self, app: ASGIApp, key: str, new_voters: RateLimiter) -> None:
        self._app = app
        self._new_voters = new_voters
        self._key = key
        self._signer = Signer(key, salt="voter", digest_method=hashlib.sha256)
        # Cookies ignore the port, so two arenas on one host need two names.
        self._name = f"arena_{self._hash('cookie name')[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        token = self._token_in(request)
        returning = token is not None
        new: list[str] = []
        if scope["method"] == "GET":
            counted = self._count_if_new(request, returning)
            if token is None:
                new.append(token := secrets.token_urlsafe(24))
            send = self._with_cookie(scope, send, new, uncounted=None if counted else token)
        own = {"voter": token and self._hash(token), "returning": returning, "new_token": new}
        scope["state"] = {**scope.get("state", {}), **own}
        await self._app(scope, receive, send)

    def _count_if_new(self, request: HTTPConnection, returning: bool) -> bool:
        """Apply the limit on new voters, before anything is stored. An invitee is not new."""
        if route_path(request.scope) not in _VOTER_PAGES:
            return False
        link = request.query_params
        if INVITE in link and route_path(request.scope) in ("/", "/live"):
            return False
        if returning and "PROLIFIC_PID" not in link:
            return False
        limit(self._new_voters, network(request.scope), "new voters from one network")
        return True

    def _token_in(self, request: HTTPConnection) -> str | None:
        try:
            return self._signer.unsign(request.cookies.get(self._name, "")).decode()
        except BadSignature:
            return None

    def _hash(self, token: str) -> str:
        return token_hash(self._key, token)

    def _with_cookie(self, scope: Scope, send: Send, new: list[str], uncounted: str | None) -> Send:
        """Past the limit, a page that needs no voter is still shown, without a cookie."""
        scope = dict(scope)  # routing changes its root_path

        async def sending(message: Message) -> None:
            if new and message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                page = headers.get("content-type", "").startswith("text/html")
                if (page or "location" in headers) and (
                    new[0] != uncounted or not self._new_voters.take(network(scope))
                ):
                    headers.append("set-cookie", self._cookie(scope, new[0]))
            await send(message)

        return sending

    def _cookie(self, scope: Scope, token: str) -> str:
        secure = "; Secure" if scope["scheme"] == "https" else ""
        return (
            f"{self._name}={self._signer.sign(token).decode()}; Max-Age={COOKIE_SECONDS}; "
            f"Path={cookie_path(scope)}; HttpOnly; SameSite=Lax{secure}"
        )
