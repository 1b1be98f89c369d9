"""Builders for the tests of sentinel and of its plugins. They write files and send nothing."""

from sentinel.testing.captures import Capture
from sentinel.testing.conversations import Ping, Tcp, Udp
from sentinel.testing.findings import Inbox, incident

__all__ = ["Capture", "Inbox", "Ping", "Tcp", "Udp", "incident"]
