"""The errors that users are meant to read."""


class SentinelError(Exception):
    """Something the user can put right. The message names the thing, the cause and the next step."""


class PluginError(SentinelError):
    """A plugin broke its contract."""
