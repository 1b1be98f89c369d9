"""Recognised inputs as batches of rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sentinel.capture.sources import read_captures
from sentinel.core.background import ahead
from sentinel.core.errors import SentinelError
from sentinel.core.rows import Batch
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.sources.packets import read_packets
from sentinel.sources.recognition import Recognised


def read_traffic(
    inputs: Recognised,
    host: Host,
    counts: Counter[str],
    kinds: Iterable[type[Extractor]],
    keep: Sequence[str] = (),
) -> Iterator[Batch]:
    """The connections of the captures or of the logs, read on a thread of their own.

    `kinds` are the extractors that will run, and `keep` names columns of the logs' own to pass on.
    """
    if inputs.logs is None:
        return read_packets(read_captures(inputs.captures), host, counts, kinds, tshark=True)
    if inputs.captures:
        raise SentinelError("Give captures or logs, and not both at once.")
    if host.settings.capture.filter:
        raise SentinelError(
            "A filter picks packets, and logs have none. Leave out --filter or capture.filter; "
            "network.suppress leaves out senders."
        )
    from sentinel.sources.logs.intake import read_logs

    return ahead(read_logs(inputs.logs, counts, keep))
