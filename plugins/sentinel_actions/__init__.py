"""The bundled actions."""

from sentinel import Enforcer, Notifier, hookimpl
from sentinel_actions.eve import Eve
from sentinel_actions.nftables import Nftables
from sentinel_actions.notify import Notify
from sentinel_actions.syslog import Syslog

SENTINEL_API = 1


@hookimpl
def sentinel_notifiers() -> list[type[Notifier]]:
    return [Eve, Syslog, Notify]


@hookimpl
def sentinel_enforcers() -> list[type[Enforcer]]:
    return [Nftables]
