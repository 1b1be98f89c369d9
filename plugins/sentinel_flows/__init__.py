"""The bundled sources of flow records."""

from sentinel import Source, hookimpl
from sentinel_flows.argus import Argus
from sentinel_flows.aws import Aws
from sentinel_flows.netflow import Netflow
from sentinel_flows.nfdump import Nfdump

SENTINEL_API = 1


@hookimpl
def sentinel_sources() -> list[type[Source]]:
    return [Argus, Nfdump, Aws, Netflow]
