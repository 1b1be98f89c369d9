"""A settings file of the test's own."""

from pathlib import Path

from sentinel.host.settings.file import trust


def write_settings(text):
    """Write sentinel.toml in the working folder, and trust it."""
    Path("sentinel.toml").write_text(text)
    trust(Path("sentinel.toml"))
