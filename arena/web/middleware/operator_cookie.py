"""The operator's cookie, which is given in exchange for the secret."""

import hashlib
import hmac
import logging
import secrets
import time

from fastapi.concurrency import run_in_threadpool
from itsdangerous import BadSignature, TimestampSigner
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from arena.errors import StorageError
from arena.services import Services
from arena.store.settings import is_signed_out, sign_out, stored_secret
from arena.text import counted
from arena.web.middleware.rate_limits import HttpRefusal, network
from arena.web.middleware.voter_cookie import cookie_path
from arena.words import Catalogue

COOKIE_SECONDS = 14 * 24 * 3600

log = logging.getLogger(__name__)


def is_operator(request: HTTPConnection) -> bool:
    return bool(request.scope.get("state", {}).get("operator"))


class TooManyGuesses(HttpRefusal):
    """The refusal of a sign-in, which is English like the rest of the operator's page."""

    def message(self, words: Catalogue) -> str:
        wait = counted(self.wait, "second")
        return f"There have been too many wrong secrets. Please try again in {wait}."


class OperatorAuth:
    """Signs the operator in. The secret is read each time, so a new one holds in every process."""

    def __init__(self, services: Services) -> None:
        self._db = db = services.folder.db
        self._guesses = services.limits.wrong_secrets
        # Cookies ignore the port, so two arenas on one host need two names.
        self.cookie = f"arena_operator_{_derived(db.signing_key, 'operator cookie name')[:8]}"

    def sign_in(self, request: HTTPConnection, response: Response, given: str) -> bool:
        """Set the cookie. Past the limit the right secret waits too, or guessing could go on."""
        secret, visitor = stored_secret(self._db), network(request.scope)
        if wait := self._guesses.take(visitor):
            raise TooManyGuesses(429, "too many wrong secrets", "", wait)
        if not (secret and _same(given.strip(), secret)):
            log.warning("Somebody gave a wrong secret for the operator's page")
            return False
        self._guesses.give_back(visitor)
        log.info("The operator signed in")
        # Lax, as a strict cookie would not follow a link that was opened from another site.
        response.set_cookie(
            self.cookie,
            _signer(secret).sign(secrets.token_hex(16)).decode(),
            COOKIE_SECONDS,
            path=cookie_path(request.scope),
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )
        return True

    def sign_out(self, request: HTTPConnection, response: Response) -> None:
        """End this session in every process, so that a copy of its cookie is of no use."""
        if session := self._session(request.cookies[self.cookie]):
            sign_out(self._db, session, time.time() + COOKIE_SECONDS)
        response.delete_cookie(self.cookie, cookie_path(request.scope))

    def admits(self, cookie: str) -> bool:
        try:
            session = self._session(cookie)
            return session is not None and not is_signed_out(self._db, session)
        except StorageError:
            return False

    def form_token(self, request: HTTPConnection) -> str:
        """The CSRF token. Another site can make a browser send the cookie, but cannot know it."""
        return _derived(request.cookies[self.cookie], "form")

    def signed(self, request: HTTPConnection, token: str) -> bool:
        return _same(token, self.form_token(request))

    def _session(self, cookie: str) -> str | None:
        """What a valid cookie signs. The cookie itself can be spelt in several ways."""
        if (secret := stored_secret(self._db)) is None:
            return None
        try:
            value, began = _signer(secret).unsign(cookie, COOKIE_SECONDS, return_timestamp=True)
        except BadSignature:
            return None
        return f"{value.decode()} {began.timestamp():.0f}"


class OperatorMiddleware:
    """Sets what ``is_operator`` reads. It must be outside every middleware that asks."""

    def __init__(self, app: ASGIApp, auth: OperatorAuth) -> None:
        self._app, self._auth = app, auth

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            cookie = HTTPConnection(scope).cookies.get(self._auth.cookie)
            admitted = cookie is not None and await run_in_threadpool(self._auth.admits, cookie)
            scope["state"] = {**scope.get("state", {}), "operator": admitted}
        await self._app(scope, receive, send)


def _signer(secret: str) -> TimestampSigner:
    return TimestampSigner(secret, salt="operator", digest_method=hashlib.sha256)


def _derived(key: str, purpose: str) -> str:
    return hmac.digest(key.encode(), purpose.encode(), "sha256").hex()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
