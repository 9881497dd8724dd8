"""The headers of HAProxy's PROXY protocol."""

import struct
from ipaddress import ip_address

SIGNATURE = b"\r\n\r\n\x00\r\nQUIT\n"


def version_1(source):
    family, destination = ("TCP6", "::1") if ":" in source else ("TCP4", "127.0.0.1")
    return f"PROXY {family} {source} {destination} 50000 443\r\n".encode()


def version_2(source, extensions=b""):
    family, destination = (0x21, "::1") if ":" in source else (0x11, "127.0.0.1")
    addresses = ip_address(source).packed + ip_address(destination).packed
    body = addresses + struct.pack("!HH", 50000, 443) + extensions
    return SIGNATURE + struct.pack("!BBH", 0x21, family, len(body)) + body
