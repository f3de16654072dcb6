"""HTTP refusals, and rate limits applied to a request by its voter or its address."""

from ipaddress import IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Scope

from arena.rate_limits import RateLimiter
from arena.text import counted

CROWD = 10
"""People without a cookie are known only by address, so they share the limit of this many."""


class HttpRefusal(Exception):
    """An error response for ``RequestGuard`` to send. ``reason`` is a fixed phrase to log."""

    def __init__(self, status: int, reason: str, message: str, wait: int = 0) -> None:
        super().__init__(message)
        self.status, self.reason, self.wait = status, reason, wait

    def response(self, scope: Scope) -> Response:
        """JSON for a request that sent JSON, and else plain text."""
        headers = {"Cache-Control": "no-store"}
        if self.wait:
            headers["Retry-After"] = str(self.wait)
        if sends_json(scope):
            return JSONResponse({"error": str(self)}, self.status, headers)
        return PlainTextResponse(str(self), self.status, headers)


def sends_json(scope: Scope) -> bool:
    return Headers(scope=scope).get("content-type", "").startswith("application/json")


def limit(limiter: RateLimiter, key: str, what: str, cost: float = 1) -> None:
    """Refuse the request with a 429 if ``key`` is past its limit."""
    if wait := limiter.take(key, cost):
        message = f"There have been too many {what}. {try_again(wait)}"
        raise HttpRefusal(429, f"too many {what}", message, wait)


def limit_visitor(limiter: RateLimiter, scope: Scope, what: str) -> None:
    state = scope.get("state", {})
    if state.get("returning"):
        limit(limiter, state["voter"], what)
    else:
        limit(limiter, network(scope), what, 1 / CROWD)


def try_again(wait: int) -> str:
    return f"Please try again in {counted(wait, 'second')}."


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
