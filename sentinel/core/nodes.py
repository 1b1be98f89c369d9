"""The kinds of node: addresses, and those that telemetry names, which are written KIND:NAME."""

import re

ADDRESS = "address"
_KIND = re.compile(rf"(?!(?:[0-9a-f]{{1,4}}|{ADDRESS})\Z)[a-z][a-z0-9_-]*")


def is_node_kind(word: str) -> bool:
    """Whether telemetry may call its nodes so. An IPv6 address must never pass for one of them."""
    return bool(_KIND.fullmatch(word))


def kind_of(node: str) -> str:
    kind, colon, _ = node.partition(":")
    return kind if colon and is_node_kind(kind) else ADDRESS


def is_address(node: str) -> bool:
    """Whether it is an address or a range, and not a node that telemetry names."""
    return kind_of(node) == ADDRESS
