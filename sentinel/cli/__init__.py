"""The `sentinel` command."""

from sentinel.cli.app import main

__all__ = ["main"]
