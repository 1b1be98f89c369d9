"""Evidence from a list of known bad addresses and ranges: one a line, with comments after # or ;."""

import re
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from pathlib import Path

from sentinel import Detector, Evidence, SentinelError, Verdict, hookimpl

SENTINEL_API = 1


@dataclass
class Indicators(Detector):
    name = "indicators"
    path: Path | None = None

    def __post_init__(self):
        try:
            lines = self.path.read_text("utf-8-sig").splitlines() if self.path else []
            entries = (re.split("[#;]", line)[0].strip() for line in lines)
            self.ranges = {ip_network(entry, strict=False) for entry in entries if entry}
        except (OSError, ValueError) as error:
            raise SentinelError(f"Cannot read the indicators in {self.path}: {error}.") from error
        self.sizes = sorted({(item.version, item.prefixlen) for item in self.ranges}, reverse=True)

    def listed(self, text):
        address = ip_address(text)
        around = (
            ip_network((address, size), False) for version, size in self.sizes if version == address.version
        )
        return next((item for item in around if item in self.ranges), None)

    def detect(self, rows):
        for end in ("sender_ip", "receiver_ip") if self.ranges else ():
            hits = {address: entry for address in rows[end].unique() if (entry := self.listed(address))}
            for row in rows[end].isin(hits).to_numpy().nonzero()[0].tolist():
                address = rows[end].iloc[row]
                reason = f"{address} is listed in {self.path.name} as {hits[address]}"
                if end == "sender_ip":  # with a proven handshake, this may block
                    yield Evidence(row, "listed address", reason, Verdict.MALICIOUS, forgeable=False)
                else:
                    yield Evidence(row, "contact with a listed address", reason, Verdict.SUSPICIOUS)


@hookimpl
def sentinel_detectors():
    return [Indicators]
