"""How often one voter or one address may do something.

The memory store of the ``limits`` package has no bound on its keys, which a visitor chooses here.
"""

import asyncio
import logging
import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from ipaddress import IPv6Address, ip_address

from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Scope

from arena.text import counted

SUMMARY_SECONDS = 60

log = logging.getLogger(__name__)


class Refused(Exception):
    """Raised anywhere inside ``Door``, which answers. ``reason`` is a fixed phrase, for the log."""

    def __init__(self, status: int, reason: str, message: str, wait: int = 0) -> None:
        super().__init__(message)
        self.status, self.reason, self.wait = status, reason, wait

    def response(self, path: str) -> Response:
        headers = {"Cache-Control": "no-store"}
        if self.wait:
            headers["Retry-After"] = str(self.wait)
        if "/gradio_api/" in path:
            return JSONResponse({"error": str(self)}, self.status, headers)
        return PlainTextResponse(str(self), self.status, headers)


class RejectionLog:
    """Counts refusals by reason, and logs the counts a minute after the first."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, reason: str) -> None:
        if not self._counts:
            asyncio.get_running_loop().call_later(SUMMARY_SECONDS, self.report)
        self._counts[reason] += 1

    def report(self) -> None:
        if self._counts:
            counts = ", ".join(f"{reason} ({n})" for reason, n in self._counts.most_common())
            log.warning("Refused in the last minute: %s", counts)
            self._counts.clear()


MINUTE, HOUR = 60, 3600
MOST_KEYS = 20_000
CROWD = 10
"""People without a cookie are known only by address, so they share the allowance of this many."""


class RateLimiter:
    """A token bucket for each key: ``count`` at once, refilled evenly over ``seconds``."""

    def __init__(
        self, count: int, seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._count, self._rate, self._clock = count, count / seconds, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, key: str, cost: float = 1) -> int:
        """0 if it is allowed, or else the seconds to wait. A refusal uses nothing up."""
        with self._lock:
            now = self._clock()
            left, then = self._buckets.pop(key, (self._count, now))
            left = min(self._count, left + (now - then) * self._rate)
            wait = 0 if left >= cost else math.ceil((cost - left) / self._rate)
            self._buckets[key] = left if wait else left - cost, now
            if len(self._buckets) > MOST_KEYS:
                self._buckets.popitem(last=False)  # whoever has been quiet the longest
            return wait

    def give_back(self, key: str) -> None:
        self.take(key, -1)

    def require(self, key: str, what: str, cost: float = 1) -> None:
        if wait := self.take(key, cost):
            message = f"There have been too many {what}. {try_again(wait)}"
            raise Refused(429, f"too many {what}", message, wait)

    def require_of_visitor(self, scope: Scope, what: str) -> None:
        state = scope.get("state", {})
        if state.get("returning"):
            self.require(state["voter"], what)
        else:
            self.require(network(scope), what, 1 / CROWD)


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
