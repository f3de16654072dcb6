"""Failed requests: what a service's error means, and whether and when to try again.

Errors inside a stream are retried like those of a reply, unless the server sends ``x-should-retry:
false``. The wait doubles from half a second, or is what ``retry-after-ms``, ``Retry-After`` or the
error's text asks for. 400, 413 and 422 lose only the one answer.
"""

import json
import math
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from arena.errors import ArenaError

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 30.0
LONGEST_PAUSE = 300.0
"""No rate limit is waited for longer than this, without an answer."""

_LONGEST_BODY = 20_000
_ABOUT_THE_REQUEST = (400, 413, 422)
_FLAGGED = re.compile(
    r"flagged_input|input was flagged|moderation|content_filter|content_policy_violation"
    r"|prompt injection|violates usage guidelines",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit_balance|(?:spend|usage)_limit"
    r"|per[ _-]?(?:day|month)|daily",
    re.IGNORECASE,
)
_DELAY = re.compile(
    r"""(?:retry (?:after|in)|try again in|retryDelay\W{1,9}) ?((?:[\d.]+ ?[a-z]+ ?){1,3})""",
    re.IGNORECASE,
)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|[hms])")
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_NAMED_STATUSES = {
    429: r"rate_limit|too_many_requests|resource_exhausted|insufficient_quota",
    503: r"server_error|api_error|internal|overloaded|unavailable|timeout",
}


class CallError(ArenaError):
    """A failed request. ``status`` is ``failed`` if only this answer is lost, else ``down``.

    ``retry_after`` is the number of seconds that the service asks us to wait, if it says.
    """

    def __init__(
        self,
        message: str,
        *,
        status: str = "failed",
        retryable: bool = False,
        retry_after: float | None = None,
        **details: Any,
    ) -> None:
        super().__init__(message, **details)
        self.status, self.retryable, self.retry_after = status, retryable, retry_after

    @property
    def pauses_endpoint(self) -> bool:
        """Whether every request to the endpoint should wait, and not just this one."""
        return self.retryable and (self.code == "rate_limited" or self.retry_after is not None)


def backoff(failures: int) -> float:
    """Seconds to wait after that many earlier failures. Jitter spreads out calls."""
    return min(FIRST_WAIT * 2.0 ** min(failures, 20) * random.uniform(0.75, 1), LONGEST_BACKOFF)


def http_error(status: int, text: str, headers: Mapping[str, str], via: str = "") -> CallError:
    """The error for a reply that is no success. ``via`` names a proxy that may have made it."""
    body: object = text.strip()
    with suppress(ValueError):
        body = json.loads(text)
    if isinstance(body, list) and body:  # as Gemini sends it
        body = body[0]
    body = as_dict(body).get("error", body)
    complaint, delay = _message(body), _delay(status, body, headers)
    code = _code(status, body, delay)
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    retryable = _is_temporary(status, code) if should_retry is None else should_retry
    return CallError(
        f"HTTP {status}{via}{_remark(code)}: {complaint}".rstrip(": "),
        code=code,
        status="failed" if code in ("bad_request", "prompt_flagged") else "down",
        retryable=retryable and code != "quota_used_up" and (delay or 0) <= LONGEST_PAUSE,
        retry_after=delay,
        complaint=complaint,
        param=as_dict(body).get("param"),
        http_status=status,
    )


def stream_error(body: object) -> CallError:
    """The error for one that arrives inside a reply of status 200."""
    status = _implied_status(as_dict(body))
    delay = _delay(status, body, {})
    code = _code(status, body, delay)
    return CallError(
        f"error inside the stream{_remark(code)}: {_message(body)}",
        code=code if status == 429 or code == "prompt_flagged" else "stream_error",
        status="down" if code in ("rate_limited", "quota_used_up") else "failed",
        retryable=_is_temporary(status, code),
        retry_after=delay,
    )


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _code(status: int, body: object, delay: float | None) -> str:
    text = str(body)[:_LONGEST_BODY]
    if status in (400, 403) and _FLAGGED.search(text):
        return "prompt_flagged"
    if status != 429:
        return "bad_request" if status in _ABOUT_THE_REQUEST else "http_error"
    if "Request too large" in text:  # for a whole minute's tokens, so no wait would help
        return "bad_request"
    return (
        "quota_used_up" if _QUOTA.search(text) or (delay or 0) > LONGEST_PAUSE else "rate_limited"
    )


def _is_temporary(status: int, code: str) -> bool:
    return code == "rate_limited" or status in (408, 409) or status >= 500


def _remark(code: str) -> str:
    return ", a quota is used up" if code == "quota_used_up" else ""


def _implied_status(body: dict[str, Any]) -> int:
    """The HTTP status that an error's fields stand for, or 0."""
    fields = [str(body.get(name)).lower() for name in ("code", "status_code", "status", "type")]
    numbers = (int(field) for field in fields if re.fullmatch(r"[45]\d\d", field))
    named = (n for n, names in _NAMED_STATUSES.items() if re.search(names, " ".join(fields)))
    return next(numbers, 0) or next(named, 0)


def _message(body: object) -> str:
    if not (isinstance(body, dict) and isinstance(body.get("message"), str)):
        return str(body or "")
    # A flagged prompt is the voter's text, which belongs where it can be erased.
    metadata = {k: v for k, v in as_dict(body.get("metadata")).items() if k != "flagged_input"}
    return " | ".join(str(part) for part in (body["message"], body.get("param"), metadata) if part)


def _delay(status: int, body: object, headers: Mapping[str, str]) -> float | None:
    """The seconds that a service asks us to wait, in a header or in a rate limit's own words."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        header = headers.get(name, "").strip()
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(header)
            seconds = mktime_tz(date) - time.time() if date else float(header) * unit
            if not math.isnan(seconds):
                return max(0.0, seconds)
    phrases = _DELAY.findall(str(body)[:_LONGEST_BODY]) if status == 429 else []
    durations = filter(None, (_DURATION.findall(phrase.lower()) for phrase in phrases))
    delays = (sum(float(n) * _UNIT_SECONDS[unit] for n, unit in parts) for parts in durations)
    return max(delays, default=None)
