"""NetFlow v5 and v9 and IPFIX: in IPFIX files, in captures of the exports, and live."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sentinel import InputFile, Reading, Source
from sentinel_flows.netflow.carrier import carries_exports
from sentinel_flows.netflow.messages import starts_ipfix_file

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass
class Netflow(Source):
    """Reads IPFIX files and captures of NetFlow or IPFIX exports, and collects them live."""

    name = "netflow"
    exporters: tuple[str, ...] = ()
    """The addresses or ranges that `sentinel watch udp://ADDRESS:PORT` takes records from. It needs one."""

    def recognises(self, file: InputFile) -> bool:
        return starts_ipfix_file(file.head)

    def carried_in(self, capture: InputFile) -> bool:
        return carries_exports(capture.head)

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_flows.netflow.files import read_files

        return read_files(files, reading)

    def follows(self, target: str) -> bool:
        return target.lower().startswith("udp://")

    def follow(self, target: str, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
        from sentinel_flows.netflow.collector import collect

        return collect(target, self.exporters, place, reading)
