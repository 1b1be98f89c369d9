"""Follows SSH's key exchange (RFC 4253), to learn the cipher and so what an encrypted length means."""

from functools import reduce

import numpy as np

from sentinel.kernels import Array, Record, helper, parser
from sentinel_behaviour.text import NEWLINE, has_at, word

GREETING, VERSION, PACKETS, ENCRYPTED = range(4)
KEXINIT, NEWKEYS = 20, 21
FIRST_LIST = 22
"""Where KEXINIT's lists of names start: after its length, padding length, number and cookie."""
CIPHER_LIST, MAC_LIST = 2, 4
COMMA = ord(",")
SSH = word(b"ssh-")
CODE_BITS = 5

# For a cipher: its block and, if it authenticates by itself, what it adds to a message.
_CIPHERS = {
    **dict.fromkeys(("chacha20-poly1305@openssh.com", "chacha20-poly1305"), (8, 20)),
    **{f"aes{bits}-gcm@openssh.com": (16, 20) for bits in (128, 256)},
    **{f"aes{bits}-{mode}": (16, 0) for bits in (128, 192, 256) for mode in ("ctr", "cbc")},
    "3des-cbc": (8, 0),
}
_TAGS = {"hmac-sha2-256": 32, "hmac-sha2-512": 64, "hmac-sha1": 20, "hmac-md5": 16}
_TAGS |= {"hmac-sha1-96": 12, "hmac-md5-96": 12, "umac-64": 8, "umac-128": 16}
# For a MAC: whether the length is outside the padded part, and what it adds to a message.
_MACS = {
    **{f"{name}@openssh.com" if "umac" in name else name: (0, tag) for name, tag in _TAGS.items()},
    **{f"{name}-etm@openssh.com": (1, tag + 4) for name, tag in _TAGS.items()},
}


@helper
def _hashed(name: int, byte: int) -> int:
    return (name * 131 + byte) & 0xFFFFFFFF


def _table(algorithms: dict[str, tuple[int, int]]) -> Array:
    """A row for each, with its name's hash first. Row 0 stands for "unknown"."""
    rows = [(reduce(_hashed, name.encode(), 0), *facts) for name, facts in algorithms.items()]
    return np.array([(-1, 0, 0), *rows])


CIPHERS, MACS = _table(_CIPHERS), _table(_MACS)


@parser
def read_cleartext(side: Record, from_client: bool, data: Array) -> int:
    """Read up to the side's last unencrypted byte, and return how many bytes that was."""
    at = 0
    while at < len(data) and side.phase != ENCRYPTED:
        if side.phase == PACKETS:
            _read_packet(side, from_client, data[at])
        elif data[at] == NEWLINE:  # a server may say other things before its version
            side.phase, side.at = PACKETS if side.phase == VERSION else GREETING, 0
        else:
            if not side.at and has_at(data, at, SSH):
                side.phase = VERSION
            side.at += 1
        at += 1
    return at


@helper
def _read_packet(side: Record, from_client: bool, byte: int) -> None:
    if side.at < 4:
        side.size = side.size << 8 | byte
    elif side.at == 5:
        side.kind = byte
    elif side.at >= FIRST_LIST and side.kind == KEXINIT and side.field // 5 <= MAC_LIST:
        _read_list(side, from_client, byte)
    side.at += 1
    if side.at > 5 and side.at >= side.size + 4:
        side.phase, side.at = ENCRYPTED if side.kind == NEWKEYS else PACKETS, 0


@helper
def _read_list(side: Record, from_client: bool, byte: int) -> None:
    """`field` takes five steps for each list: the four bytes of its length, then its names."""
    number, step = side.field // 5, side.field % 5
    if step < 4:
        side.list_left = side.list_left << 8 | byte
        side.field += 2 if step == 3 and not side.list_left else 1
        return
    side.list_left -= 1
    if byte != COMMA:
        side.name = _hashed(side.name, byte)
    if byte == COMMA or not side.list_left:
        if number == CIPHER_LIST:
            side.ciphers = _offered(side.ciphers, CIPHERS, side.name, from_client)
        elif number == MAC_LIST:
            side.macs = _offered(side.macs, MACS, side.name, from_client)
        side.name = 0
    side.field += not side.list_left


@helper
def _offered(offers: int, known: Array, name: int, from_client: bool) -> int:
    result = int(np.int64(offers))
    for code in range(1, len(known)):
        if known[code, 0] == name:
            if not from_client:
                result |= 1 << code
            elif not result >> 11 * CODE_BITS:
                result = result << CODE_BITS | code
    return result


@helper
def _chosen(client: int, server: int) -> int:
    """The client's first choice among the server's."""
    wishes, chosen = int(np.int64(client)), 0
    while wishes:
        code = wishes & (1 << CODE_BITS) - 1
        if np.int64(server) >> code & 1:
            chosen = code
        wishes >>= CODE_BITS
    return chosen


@helper
def agree(dialogue: Record) -> bool:
    """Set `block`, and `accept_size` to the length of the service's acceptance. False if unknown."""
    cipher = CIPHERS[_chosen(dialogue.client.ciphers, dialogue.server.ciphers)]
    mac = MACS[_chosen(dialogue.client.macs, dialogue.server.macs)]
    block, added = cipher[1], cipher[2] or mac[2]
    dialogue.block = block
    dialogue.accept_size = added + (24 if block == 8 and (cipher[2] or mac[1]) else 32)
    return bool(block and added)
