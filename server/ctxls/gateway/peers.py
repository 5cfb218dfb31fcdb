"""Tells which user is at the other end of a loopback connection, where Linux can say."""

import socket
import struct
import sys

Address = tuple[str, int]

# The layouts and numbers are those of sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_HEADER = struct.Struct("=IHHII")
_ANY_STATE = 0xFFFFFFFF
_NO_COOKIE = b"\xff" * 8
_UID_OFFSET = _HEADER.size + 64


def user_of(peer: Address, ours: Address) -> int | None:
    """The owner of the socket that connects `peer` to `ours`, if that can be known."""
    if sys.platform != "linux":
        return None
    query = struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, _ANY_STATE)
    hosts = socket.inet_aton(peer[0]), socket.inet_aton(ours[0])
    query += struct.pack("!HH16s16s4x8s", peer[1], ours[1], *hosts, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    return int(struct.unpack_from("=I", answer, _UID_OFFSET)[0])
