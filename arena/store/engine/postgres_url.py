"""Reading a PostgreSQL URL without ever repeating its password."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from arena.errors import ArenaError

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
# With a bare @ or / in it, part of a password would be taken for the host, and shown as that.
_REST = re.compile(r"(?:[^@/]*@)?(?:[^@/:?,\[]*|\[[^@\]]*\])(?::\d*)?(?:[/?,][^@]*)?")
_UNREADABLE = (
    "ARENA_DATABASE_URL is not a PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "with %40 for an @ in the password, %2F for a / and %25 for a %."
)


def parameters(url: str) -> dict[str, str]:
    """As libpq names them. Its own complaints quote the URL, so they are not passed on."""
    scheme, _, rest = url.strip().partition("://")
    if not (_SCHEME.fullmatch(f"{scheme}://") and _REST.fullmatch(rest)):
        raise ArenaError(_UNREADABLE)
    try:
        return {key: str(value) for key, value in conninfo_to_dict(f"postgresql://{rest}").items()}
    except (psycopg.Error, UnicodeError):
        raise ArenaError(_UNREADABLE) from None


def label(given: dict[str, str]) -> str:
    address = ":".join(given[part] for part in ("host", "port") if part in given)
    name = f" '{given['dbname']}'" if "dbname" in given else ""
    return f"PostgreSQL database{name} at {address or 'its default address'}"
