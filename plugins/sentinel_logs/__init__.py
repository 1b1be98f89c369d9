"""The sources that read Zeek's and Suricata's logs."""

from sentinel import Source, hookimpl
from sentinel_logs.suricata import Suricata
from sentinel_logs.zeek import Zeek

SENTINEL_API = 1


@hookimpl
def sentinel_sources() -> list[type[Source]]:
    return [Zeek, Suricata]
