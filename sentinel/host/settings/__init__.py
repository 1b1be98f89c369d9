"""Settings: flags over the environment over `sentinel.toml`."""

from sentinel.host.settings.file import read_settings
from sentinel.host.settings.loading import Settings, configure, disabled_plugins, load_settings

__all__ = ["Settings", "configure", "disabled_plugins", "load_settings", "read_settings"]
