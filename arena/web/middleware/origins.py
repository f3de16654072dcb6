"""Origin checks: trusted proxies, allowed host names, and cross-site requests."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from starlette.types import Scope

from arena.web.middleware.rate_limits import HttpRefusal

RawHeaders = Mapping[bytes, bytes]

_PUNCTUATION = str.maketrans("", "", ".-_")


class Origins:
    def __init__(self, proxies: Iterable[str], hosts: Iterable[str]) -> None:
        self._proxies = [ip_network(proxy) for proxy in proxies]
        self._hosts = {"localhost", *hosts}
        # Parsing an address takes longer than all the other checks together.
        self._is_proxy = lru_cache(1024)(self._is_listed)
        self._check_name = lru_cache(64)(self._check_name_once)

    def resolve(self, scope: Scope, headers: RawHeaders) -> bytes:
        """Put the visitor's own address and scheme in ``scope``. Gives the host they asked for."""
        local = (scope.get("server") or ("",))[0]
        host = headers.get(b"host", b"localhost")
        # Both names are checked: a page on this machine can send a proxy's headers too.
        self._check_name(host, local)
        if not self._is_proxy((scope.get("client") or ("",))[0]):
            return host
        if chain := headers.get(b"x-forwarded-for"):
            scope["client"] = self._visitor(chain), 0
        if (scheme := _first(headers.get(b"x-forwarded-proto", b""))) in (b"http", b"https"):
            scope["scheme"] = scheme.decode()
        if forwarded := _first(headers.get(b"x-forwarded-host", b"")):
            self._check_name(host := forwarded, local)
        return host

    def _visitor(self, chain: bytes) -> str:
        """The last address that is not a proxy's. The visitor could have written those before."""
        hops = [hop.strip()[:64] for hop in chain.decode("latin-1").split(",")]
        hops = [hop.partition(":")[0] if hop.count(":") == 1 else hop for hop in hops[-16:]]
        return next((hop for hop in reversed(hops) if not self._is_proxy(hop)), hops[0])

    def _is_listed(self, text: str) -> bool:
        address = _address(text)
        return address is not None and any(address in proxy for proxy in self._proxies)

    def _check_name_once(self, host: bytes, local: str) -> None:
        """Guard against DNS rebinding, in which a site points its own name at loopback."""
        try:
            parts = urlsplit("//" + host.decode("ascii"))
            name, _ = (parts.hostname or "").rstrip("."), parts.port
        except ValueError:
            name = ""
        if not (name and (_address(name) or name.translate(_PUNCTUATION).isalnum())):
            raise HttpRefusal(400, "malformed", "request.bad_host")
        known = name in self._hosts or name.endswith(".localhost") or _address(name)
        if is_loopback(local) and not known:
            raise HttpRefusal(421, "unknown host name", "request.unknown_host")


def refuse_other_sites(method: str, headers: RawHeaders, host: bytes) -> None:
    """Guard against CSRF: another site may only link here. A script sends neither header."""
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site == b"same-origin":
        return
    if site in (None, b"none"):  # over plain HTTP, browsers send only Origin
        allowed = origin is None or origin.partition(b"://")[2].lower() == host.lower()
    else:
        allowed = method in ("GET", "HEAD") and headers.get(b"sec-fetch-dest") == b"document"
    if not allowed:
        raise HttpRefusal(403, "from another site", "request.other_site")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address is not None and address.is_loopback


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _first(values: bytes) -> bytes:
    return values.partition(b",")[0].strip()
