"""HTTP refusals, and rate limits applied to a request by its voter or its address."""

from ipaddress import IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Scope

from arena.rate_limits import CROWD, RateLimiter
from arena.web.layout import refusal_page
from arena.words import Catalogue

_TOO_MANY = {
    "requests": "request.too_many",
    "wrong tokens": "request.too_many",
    "requests for results": "request.too_many_results",
    "new voters from one network": "request.too_many_voters",
}


class HttpRefusal(Exception):
    """An error response for ``RequestGuard`` to send.

    ``reason`` is a fixed phrase to log, and ``entry`` names its words in the catalogue.
    """

    def __init__(self, status: int, reason: str, entry: str, wait: int = 0, **values: int) -> None:
        super().__init__(reason)
        self.status, self.reason, self.wait = status, reason, wait
        self.entry, self.values = entry, values

    def message(self, words: Catalogue) -> str:
        text = words(self.entry, **self.values)
        return f"{text} {words('request.try_again', count=self.wait)}" if self.wait else text

    def response(self, scope: Scope, words: Catalogue) -> Response:
        """JSON for a request that sent JSON, a page for a browser, and else plain text."""
        headers = {"Cache-Control": "no-store"}
        if self.wait:
            headers["Retry-After"] = str(self.wait)
        if sends_json(scope):
            return JSONResponse({"error": self.message(words)}, self.status, headers)
        if "text/html" in Headers(scope=scope).get("accept", ""):
            root = scope.get("root_path", "")
            return refusal_page(words, self.message(words), root, self.status, headers)
        return PlainTextResponse(self.message(words), self.status, headers)


def no_such_route() -> HttpRefusal:
    return HttpRefusal(404, "no such route", "request.not_found")


def sends_json(scope: Scope) -> bool:
    return Headers(scope=scope).get("content-type", "").startswith("application/json")


def limit(limiter: RateLimiter, key: str, what: str, cost: float = 1) -> None:
    """Refuse the request with a 429 if ``key`` is past its limit."""
    if wait := limiter.take(key, cost):
        raise HttpRefusal(429, f"too many {what}", _TOO_MANY[what], wait)


def limit_visitor(limiter: RateLimiter, scope: Scope, what: str) -> None:
    state = scope.get("state", {})
    if state.get("returning"):
        limit(limiter, state["voter"], what)
    else:
        limit(limiter, network(scope), what, 1 / CROWD)


def network(scope: Scope) -> str:
    """The visitor's address. In IPv6 one line has a whole /64 to choose from."""
    host: str = (scope.get("client") or ("",))[0]
    if ":" not in host:
        return host
    try:
        address = ip_address(host)
    except ValueError:
        return ""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return address.packed[:8].hex()
