"""Packets from network interfaces."""

from sentinel.capture.live.source import LiveSource, open_interfaces

__all__ = ["LiveSource", "open_interfaces"]
