"""The API's errors: ``application/problem+json`` (RFC 9457), with the arena's codes."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from types import MappingProxyType
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from arena.application.fields import invalid_fields
from arena.application.voters import STOPS
from arena.errors import ArenaError, StorageError
from arena.web.middleware.rate_limits import HttpRefusal
from arena.words import load_catalogue

MEDIA_TYPE = "application/problem+json"

_STATUSES = MappingProxyType(
    {
        **dict.fromkeys(STOPS, 403),
        **dict.fromkeys(("vote_id_taken", "already_voted", "not_open", "no_pool"), 409),
        **dict.fromkeys(("too_soon", "unheard"), 409),
        "vote_erased": 410,
    }
)
"""By code. Any other error is a 429 if it says how long to wait, and otherwise a 422."""
_OF_ROUTING = MappingProxyType(
    {
        404: ("not_found", "There is nothing at this address. openapi.json lists the routes."),
        405: ("method_not_allowed", "This address does not take that method."),
    }
)
_NOT_JSON = "not_json", "The body is not valid JSON in UTF-8."
_NO_BODY = "missing", ("body",)

log = logging.getLogger(__name__)


class Problem(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    title: str
    status: int
    detail: str
    """What is wrong and what to do. Its wording may change."""
    code: str
    """The kind of problem, for a program to read."""
    values: dict[str, Any]


def problem(
    status: int,
    code: str,
    detail: str,
    values: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    values, headers = dict(values or {}), {**(headers or {}), "Cache-Control": "no-store"}
    if wait := values.get("wait"):
        headers["Retry-After"] = str(wait)
    title = HTTPStatus(status).phrase
    body = {"title": title, "status": status, "detail": detail, "code": code, "values": values}
    return Response(json.dumps(body, default=str), status, headers, MEDIA_TYPE)


def refusal_problem(refusal: HttpRefusal) -> Response:
    """For what is turned away on any route. It is in English, as a programmer reads it."""
    code = "unavailable" if refusal.status == 503 else refusal.entry.partition(".")[2]
    values = refusal.values | ({"wait": refusal.wait} if refusal.wait else {})
    return problem(refusal.status, code, refusal.message(load_catalogue()), values)


def answer_with_problems(api: FastAPI) -> None:
    for kind in (ArenaError, HttpRefusal, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, _as_problem)


async def _as_problem(request: Request, error: Exception) -> Response:
    match error:
        case StorageError():  # its own message holds a path on the server
            log.error("%s", error)
            return refusal_problem(HttpRefusal(503, "", "failure.database"))
        case ArenaError():
            status = _STATUSES.get(error.code, 429 if "wait" in error.values else 422)
            return problem(status, error.code, error.fact, error.values)
        case HttpRefusal():
            return refusal_problem(error)
        case RequestValidationError():
            first = error.errors()[0]
            if first["type"] == "json_invalid" or (first["type"], first["loc"]) == _NO_BODY:
                return problem(400, *_NOT_JSON)
            faults = ({**fault, "loc": fault["loc"][1:]} for fault in error.errors())
            return await _as_problem(request, invalid_fields(faults))
        case HTTPException(status_code=status):
            return problem(status, *_OF_ROUTING.get(status, _NOT_JSON), headers=error.headers)
    return problem(500, "server_error", "The arena failed. Its log says where.")
