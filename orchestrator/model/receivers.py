"""Where a callback may go. Any member can name a receiver, so it must not be a way into our network."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

Networks = Sequence[IPv4Network | IPv6Network]

_GLOBAL_V6 = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_NEEDS_HTTPS = "it needs https, or an address in TPUYARD_CALLBACK_ALLOW"


def objection(address: str, scheme: str, allowed: Networks) -> str | None:
    """Why we must not connect to this address. Members read the reason, so it leaves the address out."""
    ip = _unwrapped(ip_address(address))
    if any(ip in network for network in allowed):
        return None
    if not _is_public(ip):
        return "its address is not public, nor in TPUYARD_CALLBACK_ALLOW"
    return None if scheme == "https" else _NEEDS_HTTPS


def objection_to_url(url: str, allowed: Networks) -> str | None:
    """The same, as far as it can be told without looking up a name."""
    parts = urlsplit(url)
    if parts.hostname == "localhost":
        return objection("::1", parts.scheme, allowed) and objection("127.0.0.1", parts.scheme, allowed)
    try:
        return objection(parts.hostname or "", parts.scheme, allowed)
    except ValueError:  # it is a name
        return None if parts.scheme == "https" or allowed else _NEEDS_HTTPS


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv6Address) and (ip not in _GLOBAL_V6 or ip.sixtofour or ip.teredo):
        return False
    return ip.is_global and not ip.is_multicast
