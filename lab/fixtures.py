"""The lab as a pytest plugin."""

import os
from collections.abc import Iterator

import pytest

from lab import ssh_clients
from lab.network import Lab, unavailable

PROGRAMS = "nft", "tcpdump", "curl", "nginx", "sshd", "ssh", "vsftpd", "openssl", "nmap", "hydra"


@pytest.fixture
def lab() -> Iterator[Lab]:
    """An empty lab. Where none can be built the test is skipped, but in CI it fails."""
    if reason := unavailable(*PROGRAMS, *ssh_clients.PROGRAMS):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with Lab() as network:
        yield network
