"""IP addresses in a votes table, which are hashed or dropped."""

import functools
import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from arena.files.table import Table
from arena.files.values import labels
from ratings.internal import Note

_ADDRESS_COLUMN = (
    r"(.*[_.])?(ip|ipv[46]|ip_?addr(ess)?|remote_?addr(ess)?|forwarded_for)"
    r"|(client|user|remote)ip"
)
_NOT_ADDRESSES = r"model_[ab]|winner|prompt|response_[ab]|.*version.*"
_MAYBE_ADDRESS = r"[0-9]\.[0-9]+\.[0-9]+\.[0-9]|::|(?::[0-9a-fA-F]+){7}"
_IPV4 = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_ADDRESS = re.compile(
    rf"(?<![0-9a-z])(?:[0-9a-f]{{0,4}}:){{2,8}}(?:{_IPV4}|[0-9a-f]{{0,4}})(?![0-9a-z])"
    rf"|(?<![0-9]){_IPV4}(?![0-9])",
    re.IGNORECASE,
)


def address_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(_ADDRESS_COLUMN, name)]


def may_hold_addresses(column: str) -> bool:
    return not re.fullmatch(_NOT_ADDRESSES, column)


def without_addresses(text: str, secret: str | bytes) -> str:
    """The text with a hash in place of each address."""

    def if_address(match: re.Match[str]) -> str:
        try:
            return _hashed(str(ipaddress.ip_address(match[0])), secret)
        except ValueError:
            return re.sub(_IPV4, if_address, match[0]) if ":" in match[0] else match[0]

    return _ADDRESS.sub(if_address, text) if re.search(_MAYBE_ADDRESS, text) else text


def _hashed(text: str, secret: str | bytes) -> str:
    key = secret.encode() if isinstance(secret, str) else secret
    return "net-" + hmac.new(key, f"address {text}".encode(), "sha256").hexdigest()[:16]


def hide_addresses(data: dict[str, Any], table: Table, key: str | None) -> list[Note]:
    """Hash or drop the IP addresses in ``data``, in place. Returns a note if there were any."""

    @functools.cache
    def secret() -> bytes:
        # Without a key, all of IPv4 could be tried in minutes. Whoever can work this one out has
        # the file. It is not the file's SHA-256, which reports publish.
        return key.encode() if key else hashlib.blake2b(table.content).digest()

    whole = address_columns(table.cells.columns)
    found = bool(whole)
    for name, values in data.items():
        if isinstance(values, pd.Categorical) and may_hold_addresses(name):
            texts = pd.Series(values.categories, dtype="str")
            if name not in whole and (likely := texts.str.contains(_MAYBE_ADDRESS)).any():
                hidden = texts.copy()
                hidden[likely] = [without_addresses(text, secret()) for text in texts[likely]]
                if not hidden.equals(texts):
                    data[name] = labels(hidden).take(values.codes, allow_fill=True)
                    found = True
    for name in whole:
        data.pop(name, None)
    fact = f"{table.name}: the network addresses in it are not kept."
    if whole and "voter" not in data:
        values = labels(table.cells[whole[0]])
        if len(values.categories):
            hidden = pd.Series([_hashed(text, secret()) for text in values.categories], dtype="str")
            data["voter"] = labels(hidden).take(values.codes, allow_fill=True)
            fact += " A hash of each stands for a voter, though people may share an address."
    return [Note(fact, code="addresses_hidden", file=table.name)] if found else []
