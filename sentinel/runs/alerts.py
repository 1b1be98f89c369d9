"""The action behind `--eve`."""

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Notifier
from sentinel.host.host import Host


def alert_writer(host: Host, needed: bool = False) -> str | None:
    """The name of the notifier that writes alerts to a file."""
    name = next((name for name, kind in host.classes(Notifier).items() if kind.writes_alerts), None)
    if needed and not name:
        raise SentinelError("No enabled action writes alerts to a file. Take it out of plugins.disabled.")
    return name
