"""Rate limits: how often one voter or one address may do something.

The memory store of the ``limits`` package has no bound on its keys, which a visitor chooses here.
"""

import asyncio
import logging
import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable

from arena.config import Guards

MINUTE, HOUR = 60, 3600
MOST_KEYS = 20_000
CROWD = 10
"""People who cannot be told apart, as by a cookie, share the limit of this many."""
_PAGE_LOADS = 200
"""Requests a minute for opening pages, however low the other limits are set."""
_POLLS = 1200
"""A page asks for more of a live battle at most ten times a second, and there may be two tabs."""
_FILES_PER_VOTE = 10
"""A pair has up to three, and a browser asks for a clip in parts."""
_SLACK = 5
"""Past this many times their limits, a voter is not worth a rendered answer."""

log = logging.getLogger(__name__)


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


class RejectionLog:
    """Counts refusals by reason, and logs the counts a minute after the first."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, reason: str) -> None:
        if not self._counts:
            asyncio.get_running_loop().call_later(MINUTE, self.report)
        self._counts[reason] += 1

    def report(self) -> None:
        if self._counts:
            counts = ", ".join(f"{reason} ({n})" for reason, n in self._counts.most_common())
            log.warning("Refused in the last minute: %s", counts)
            self._counts.clear()


class RateLimits:
    """Every rate limiter of one site, and the log of what it has refused."""

    def __init__(self, rules: Guards) -> None:
        votes, prompts = rules.votes_per_minute, rules.prompts_per_minute
        self.votes, self.prompts = RateLimiter(votes, MINUTE), RateLimiter(prompts, MINUTE)
        self.requests = RateLimiter(_SLACK * (votes + prompts) + _PAGE_LOADS, MINUTE)
        self.media = RateLimiter(_FILES_PER_VOTE * votes + _PAGE_LOADS, MINUTE)
        self.polls = RateLimiter(_POLLS, MINUTE)
        self.results = RateLimiter(rules.analyses_per_minute, MINUTE)
        self.new_voters = RateLimiter(rules.new_voters_per_hour, HOUR)
        self.wrong_secrets = RateLimiter(rules.wrong_secrets_per_hour, HOUR)
        self.rejections = RejectionLog()
