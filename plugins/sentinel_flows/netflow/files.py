"""IPFIX files, and captures of exports."""

import logging
from collections.abc import Iterator, Sequence

import pyarrow as pa

from sentinel import InputFile, Reading
from sentinel_flows.netflow.decoder import MALFORMED, Decoder
from sentinel_flows.netflow.early import NO_TEMPLATE
from sentinel_flows.netflow.messages import HEADERS, IPFIX, PAIR, starts_ipfix_file
from sentinel_flows.streams import CUT, Chunks

log = logging.getLogger(__name__)


def read_files(files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
    decoder = Decoder(reading.skipped)  # one for all, since a capture may be split anywhere
    for file in files:
        for _ in (_feed_file if starts_ipfix_file(file.head) else _feed_capture)(decoder, file, reading):
            if decoder.batch.full and (table := decoder.batch.take()):
                yield table
    decoder.early.expire()
    if reading.skipped[NO_TEMPLATE]:
        log.warning(
            "Some NetFlow or IPFIX records cannot be decoded, because the input lacks their templates. "
            "Capture for longer than the exporter takes to repeat them, which can be 30 minutes."
        )
    if table := decoder.batch.take():
        yield table


def _feed_capture(decoder: Decoder, file: InputFile, reading: Reading) -> Iterator[None]:
    for time, sender, data in file.datagrams():
        decoder.feed(data, sender, time)
        yield


def _feed_file(decoder: Decoder, file: InputFile, reading: Reading) -> Iterator[None]:
    """Each file has its own templates (RFC 5655), so it is an exporter of its own."""
    chunks, data, exporter = Chunks(file), b"", str(file.path)
    for chunk in chunks:
        data, at = data + chunk, 0
        while at + PAIR.size <= len(data):
            version, size = PAIR.unpack_from(data, at)
            if version != IPFIX or size < HEADERS[IPFIX].size:
                reading.skipped[MALFORMED] += 1
                log.warning("%s is damaged, and is read only up to the damage.", file.path)
                return
            if at + size > len(data):
                break
            decoder.feed(data[at : at + size], exporter)
            at += size
            yield
        data = data[at:]
    if len(data) >= HEADERS[IPFIX].size:
        decoder.feed(data, exporter, damage=CUT)
    elif data or chunks.cut:
        reading.skipped[CUT] += 1
