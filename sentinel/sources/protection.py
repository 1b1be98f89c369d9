"""What the commands that take captures, tables or folders of them share."""

from collections.abc import Sequence
from pathlib import Path

from sentinel.capture.magic import is_capture
from sentinel.core.errors import SentinelError
from sentinel.core.files import refuse_overwrite


def protect_inputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """As `refuse_overwrite`, for outputs that are no captures.

    These may lie in a folder of captures, whose other files are passed over. They replace no capture at all,
    since nothing tells which one is being piped in.
    """
    refuse_overwrite(outputs, inputs, reads_all=lambda folder: not is_capture(folder, or_unreadable=True))
    for path in filter(None, outputs):
        if path.is_file() and _may_be_capture(path):
            raise SentinelError(f"{path} is a capture, and its packets would be lost. Write to another file.")


def _may_be_capture(path: Path) -> bool:
    try:
        return is_capture(path)
    except SentinelError:
        return bool({".pcap", ".pcapng", ".cap"} & {suffix.lower() for suffix in path.suffixes})
